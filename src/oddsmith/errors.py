"""What a user is told when something is wrong."""


class OddsmithError(ValueError):
    """A fault that the user can mend. The message names the cause, the place and the way out."""


class OddsmithWarning(UserWarning):
    """Something that the user should know about a result that was still given."""
