"""Why something does not run on Heddle, and what a user can do about it."""


class Reason(str):
    """A cause, in words that follow the name of a layer."""

    advice: str

    def __new__(cls, cause: str, advice: str = "") -> "Reason":
        reason = super().__new__(cls, cause)
        reason.advice = advice
        return reason


class DeclinedError(Exception):
    """Its one argument says why something stays with PyTorch."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise DeclinedError(otherwise)


def reason_for(error: Exception) -> str:
    return error.args[0] if isinstance(error, DeclinedError) else str(error).partition("\n")[0]


NO_SUCH_OPERATION = Reason("Heddle has no such operation")
TOO_SMALL = Reason("it is too small to gain from Heddle", "A larger batch may change that.")
NEEDS_GRADIENT = Reason(
    "autograd needs its gradient", "For inference, call the model under torch.no_grad()."
)
CPU_ONLY = Reason("Heddle runs it on CPUs only")
AUTOCAST = Reason("autocast asks for float16", "Give it dtype=torch.bfloat16, or turn it off.")


def wrong_dtype(dtype: object) -> Reason:
    return Reason(f"the dtype is {dtype}", "Convert the model and its input with .float().")
