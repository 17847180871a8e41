"""The one exception that users are meant to see."""


class HeadcamError(Exception):
    """A fault that the user can mend. Its message names the file, the fault and the next step."""
