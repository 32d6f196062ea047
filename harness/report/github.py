"""From a job of GitHub Actions, write the job's summary and keep one comment on its pull request up to date."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import Any, Self
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from harness.errors import InputError
from harness.report.text import printable
from harness.validation import read_json

_PAGE = 100  # the most comments that GitHub lists at once
_TIMEOUT = 30  # seconds
_REFUSALS = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


@dataclass(frozen=True)
class Job:
    api: str
    repository: str
    page: str  # of the workflow's run
    summary: Path
    pull_request: Mapping[str, Any] | None
    token: str = field(repr=False)

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> Self:
        token = variables.get("GITHUB_TOKEN", "").strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise InputError("GITHUB_TOKEN has characters that no token has. Give the token alone.")
        try:
            repository = variables["GITHUB_REPOSITORY"]
            return cls(
                api=variables["GITHUB_API_URL"],
                repository=repository,
                page=f"{variables['GITHUB_SERVER_URL']}/{repository}/actions/runs/{variables['GITHUB_RUN_ID']}",
                summary=Path(variables["GITHUB_STEP_SUMMARY"]),
                pull_request=read_json(Path(variables["GITHUB_EVENT_PATH"])).get("pull_request"),
                token=token,
            )
        except KeyError as error:
            raise InputError(
                f"--post is for a job of GitHub Actions, and {error.args[0]} is not set. Leave --post out to print."
            ) from None

    def publish(self, text: str, title: str, *, is_news: bool) -> str:
        """Says what became of it, as a line for the job's log. What is no news only replaces an earlier comment.

        The verdict is the exit status of the run, so a comment that cannot be made fails nothing.
        """
        if self.token:  # GitHub masks it in logs, and not in comments
            text = text.replace(self.token, "***")
        with self.summary.open("a", encoding="utf-8") as summary:
            summary.write(text)
        if not self.pull_request or not self.token:
            return "The result is in the job summary. A comment needs a pull request and a token."
        try:
            return self._comment(self.pull_request, text, title, is_news)
        except HTTPError as error:
            cause = f"GitHub answered {error.code}"
            if error.code in _REFUSALS:
                cause += ". A fork's token can only read, and any other needs `pull-requests: write`"
        except (OSError, HTTPException, json.JSONDecodeError) as error:
            cause = f"GitHub gave no usable answer ({type(error).__name__})"
        return f"::warning::The result is in the job summary, and not in a comment: {cause}."

    def _comment(self, pull_request: Mapping[str, Any], text: str, title: str, is_news: bool) -> str:
        repository, number, commit = f"/repos/{self.repository}", pull_request["number"], pull_request["head"]["sha"]
        marker = f"<!-- upgrade-harness {hashlib.sha256(printable(title).encode()).hexdigest()[:12]} -->"
        comments = f"{repository}/issues/{number}/comments"
        earlier = next((each for each in self._listed(comments) if self._is_ours(each, marker)), None)
        if self._call("GET", f"{repository}/pulls/{number}")["head"]["sha"] != commit:
            return "The pull request has a newer commit, so the comment is left to the run of that one."
        body = {"body": f"{marker}\n{text}\nFor commit {commit}, from [this run]({self.page}).\n"}
        if earlier:
            self._call("PATCH", f"{repository}/issues/comments/{earlier['id']}", body)
            return "Updated the comment."
        if is_news:
            self._call("POST", comments, body)
            return "Added a comment."
        return "The branch changes nothing in the database, so only the job summary says so."

    def _listed(self, path: str) -> Iterator[dict[str, Any]]:
        for page in count(1):
            comments = self._call("GET", f"{path}?per_page={_PAGE}&page={page}")
            yield from comments
            if len(comments) < _PAGE:
                return

    def _is_ours(self, comment: Mapping[str, Any], marker: str) -> bool:
        """Anyone can copy the marker, and could then rewrite a verdict that we put in their comment."""
        author = comment.get("user")
        if not author or not (comment.get("body") or "").startswith(marker):
            return False
        return bool(author["type"] == "Bot" or author["login"] == self._login())

    def _login(self) -> str | None:
        """A workflow's or an app's token belongs to no person."""
        try:
            return str(self._call("GET", "/user")["login"])
        except HTTPError as error:
            if error.code in _REFUSALS:
                return None
            raise

    def _call(self, method: str, path: str, data: object = None) -> Any:
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": "upgrade-harness",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        request = Request(self.api + path, json.dumps(data).encode() if data else None, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        with urlopen(request, timeout=_TIMEOUT) as response:
            return json.load(response)
