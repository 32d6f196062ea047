"""Where a server comes from: a URL, a container, local binaries or conda-forge."""
