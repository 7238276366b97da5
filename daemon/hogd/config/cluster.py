"""The `cluster` section."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator, Field

from hogd.config.addresses import Address
from hogd.config.fields import Section
from hogd.core.errors import InputError

_RAYS_PORT = 6379


def _head_address(text: str) -> str:
    if text.lower() == "auto":
        return "auto"
    if "://" in text:
        raise ValueError("must be the head's HOST:PORT, as for `ray start --address`, and not a URL")
    try:
        return str(Address.parse(text if ":" in text else f"{text}:{_RAYS_PORT}"))
    except InputError as error:
        raise ValueError(str(error)) from None


class ClusterConfig(Section):
    address: Annotated[str, AfterValidator(_head_address)] = Field(
        description="The Ray head's HOST:PORT, or `auto`. This machine must be one of the cluster's nodes."
    )
