"""Databases as some release left them: folders with a manifest, bare dumps and SQLite files."""
