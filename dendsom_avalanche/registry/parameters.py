"""The base class of typed parameters."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from dendsom_avalanche.errors import InputError, unknown


class Parameters(BaseModel):
    """A frozen pydantic model. Subclass it with an annotated field for each parameter."""

    # Defaults are validated too, so that 2 and 2.0 are one setting and share a row.
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], owner: str) -> Self:
        """Validate values. The first error is raised as one line that names `owner`."""
        for name in values:
            if name not in cls.model_fields:
                raise unknown(f"{owner} parameter", name, cls.model_fields)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
                raise cause from None
            name = " ".join(map(str, [owner, *first["loc"][:1]]))
            given = "" if first["type"] == "missing" else f", not {first['input']!r}"
            raise InputError(
                f"{name}: {first['msg'][0].lower()}{first['msg'][1:]}{given}"
            ) from None
