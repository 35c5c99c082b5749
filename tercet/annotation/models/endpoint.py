"""Asks a server that speaks OpenAI's chat API, through the official client."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from tercet.annotation.models.replies import Reply
from tercet.core.errors import InputError, ServiceError, listing
from tercet.core.personal import find_secrets

DEFAULT_SETTINGS = {"temperature": 0, "max_tokens": 500}
RETRIES = 5
_USUAL_KEY = "OPENAI_API_KEY"
_GET_THE_USUAL_KEY = ("api.openai.com", "localhost", "127.0.0.1", "::1")
_OURS = {"model", "messages", "stream", "n", "response_format"}
_FILTERED = ("content_filter", "content_policy_violation", "invalid_prompt")
_NO_STRUCTURE = re.compile(r"response.format|json.schema|structured", re.IGNORECASE)
_CHECK_THE_ADDRESS = "Check that the server runs, and its address, which usually ends in /v1."


class CallFailed(ServiceError):
    """One call gave no reply, even when tried again. Others may still get one."""


@dataclass(frozen=True)
class Endpoint:
    """How to ask a model. This is stored, and so holds no key.

    Attributes:
        template: the version of the curator's own prompt, if there is one.
        key_variable: the environment variable with the key, if it is not the usual one.
    """

    url: str
    model_id: str
    settings: dict[str, Any] = field(default_factory=dict)
    template: str = ""
    key_variable: str = ""

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_address = False
        if not is_address:
            raise InputError("The endpoint is no address.", "Write it as http://localhost:8000/v1.")
        names_key = any(
            re.search("key|secret|authorization", name.lower()) for name in self.settings
        )
        if (
            parts.username
            or parts.password
            or parts.query
            or names_key
            or find_secrets(json.dumps([self.url, self.settings, self.key_variable]))
            or not re.fullmatch(r"([A-Z_][A-Z0-9_]*)?", self.key_variable)
        ):
            raise InputError(
                "This looks as if it holds a key or a password, which would be stored.",
                "Put the key in an environment variable, and give that variable's name, in "
                "capitals, as --key-variable.",
            )
        if taken := _OURS & set(self.settings):
            raise InputError(f"Tercet sets {listing(sorted(taken))} itself.", "Leave it out.")

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    def key(self) -> str:
        """OpenAI's key goes to no other company's server, unless the curator names it."""
        if self.key_variable and not os.environ.get(self.key_variable):
            raise InputError(f"{self.key_variable} is not set.", "Put the endpoint's key in it.")
        usual = _USUAL_KEY if urlsplit(self.url).hostname in _GET_THE_USUAL_KEY else ""
        return os.environ.get(self.key_variable or usual, "").strip()


class Client:
    """Can be shared by threads. It waits and tries again after a 429, a 5xx or a time-out."""

    def __init__(self, endpoint: Endpoint, structure: Mapping[str, Any], timeout: float) -> None:
        import openai

        self._endpoint, self._key = endpoint, endpoint.key()
        self._structure: Mapping[str, Any] | None = structure
        self._client = openai.OpenAI(
            base_url=endpoint.url,
            api_key=self._key or "none",
            timeout=timeout,
            max_retries=RETRIES,
            # The texts go to the host that was named, and to no other.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, instructions: str, message: str) -> Reply:
        import openai

        structure = self._structure
        extra = {"response_format": structure} if structure else {}
        try:
            completion = self._client.chat.completions.create(
                model=self._endpoint.model_id,
                messages=[
                    {"role": "system", "content": instructions},
                    {"role": "user", "content": message},
                ],
                extra_body={**self._endpoint.settings, **extra},
            )
            choice = completion.choices[0]
            return Reply(
                str(choice.message.content or ""),
                str(completion.model or ""),
                refused=bool(choice.message.refusal) or choice.finish_reason == "content_filter",
                cut_off=choice.finish_reason == "length",
                tokens=(completion.usage and completion.usage.total_tokens) or 0,
            )
        except openai.APIStatusError as error:
            if error.code in _FILTERED:
                return Reply("", refused=True)
            if (
                structure
                and error.status_code in (400, 422)
                and _NO_STRUCTURE.search(error.message)
            ):
                self._structure = None  # the instructions ask for the same JSON
                return self.ask(instructions, message)
            raise self._explained(error.status_code, error.message) from None
        except openai.APITimeoutError:
            raise CallFailed(
                f"{self._endpoint.host} took too long.", "Raise --timeout, or lower --parallel."
            ) from None
        except openai.APIConnectionError:
            raise ServiceError(
                f"{self._endpoint.host} cannot be reached.", _CHECK_THE_ADDRESS
            ) from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise CallFailed(
                f"{self._endpoint.host} sent something other than a reply.", _CHECK_THE_ADDRESS
            ) from None

    def _explained(self, status: int, message: str) -> ServiceError:
        said = message.replace(self._key, "[key]") if self._key else message
        cause = f"{self._endpoint.host} answered {status}: {said[:300]!r}."
        if status in (401, 403):
            return ServiceError(
                cause,
                "Put a key that may use this model in an environment variable, and name that with "
                "`tercet model add … --key-variable NAME`.",
            )
        if status in (404, 405) or status < 400:
            return ServiceError(cause, f"{_CHECK_THE_ADDRESS} Check the model's --id too.")
        if status == 429:
            return CallFailed(cause, "Check the account's quota, or lower --parallel.")
        if status < 500:
            return CallFailed(
                cause,
                "If it rejects a setting, drop that with `tercet model add … --set NAME=null`.",
            )
        return CallFailed(cause, "Try again later.")
