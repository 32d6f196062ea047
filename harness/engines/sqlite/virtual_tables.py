"""SQLite's virtual tables, full-text indexes above all, as their CREATE VIRTUAL TABLE statements describe them."""

from dataclasses import dataclass

from harness.schema.tokens import tokenize

_INDEX_MODULES = ("fts3", "fts4", "fts5")
_WORD_LIST_MODULES = ("fts4aux", "fts5vocab")


@dataclass(frozen=True)
class VirtualTable:
    name: str
    sql: str
    module: str
    options: dict[str, str]

    @classmethod
    def parse(cls, name: str, sql: str) -> "VirtualTable":
        tokens = tokenize(sql, "sqlite")
        using = [token.word for token in tokens].index("USING")
        options = {}
        for key, sign, value in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if sign.word == "=":
                options[key.text.lower()] = "" if value.word in (",", ")") else value.text
        return cls(name, sql, tokens[using + 1].text.lower(), options)

    @property
    def is_search_index(self) -> bool:
        return self.module in _INDEX_MODULES

    @property
    def is_contentless(self) -> bool:
        """It keeps the words of a text that is stored nowhere, so it cannot be built anew."""
        return self.is_search_index and self.options.get("content") == ""

    @property
    def has_rows_of_its_own(self) -> bool:
        if self.is_search_index:
            return "content" not in self.options
        return self.module not in _WORD_LIST_MODULES
