"""The errors that Aerloom raises on purpose. Each message is written for the person who ran the job."""


class AerloomError(Exception):
    """The root of Aerloom's errors."""


class InputError(AerloomError):
    """An input, an option or the output's place cannot be used."""


class ResourceError(InputError):
    """A disk, a cluster or remote storage failed. The same run may succeed later."""


class AlignmentError(AerloomError):
    """The images could not be aligned well enough to trust the result."""


def missing_extra(need: str, extra: str) -> InputError:
    return InputError(f'{need} needs the extra {extra}: pip install ".[{extra}]".')


def as_clause(error: AerloomError) -> str:
    """Return an error's sentence as a part of another."""
    sentence = str(error).removesuffix(".")
    return sentence[:1].lower() + sentence[1:]
