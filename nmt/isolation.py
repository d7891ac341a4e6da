"""Isolates the Python API from the torch state of its host program, in both directions."""

import inspect
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import wraps
from typing import Any, TypeVar

import torch
from torch.overrides import TorchFunctionMode

from nmt import hardware
from nmt.arguments import check_argument_types
from nmt.process import is_command_line

Class = TypeVar("Class", bound=type)
_RANDOM_FUNCTIONS = torch.rand, torch.randn, torch.Tensor.uniform_, torch.Tensor.normal_
_training_lock = threading.RLock()


class _Float32Default:
    """torch has no thread-local default dtype, so overlapping calls share one override."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._host_dtype: torch.dtype | None = None

    def __enter__(self) -> None:
        with self._lock:
            self._depth += 1
            if torch.get_default_dtype() is not torch.float32:
                self._host_dtype = torch.get_default_dtype()
                torch.set_default_dtype(torch.float32)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth and self._host_dtype:
                torch.set_default_dtype(self._host_dtype)
                self._host_dtype = None


class _PrivateGeneratorMode(TorchFunctionMode):
    """Makes this thread's weight initializers sample from a generator other than the global one."""

    def __init__(self) -> None:
        super().__init__()
        self._generator = torch.Generator()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in _RANDOM_FUNCTIONS or "generator" in kwargs:
            kwargs = kwargs | {"generator": kwargs.get("generator") or self._generator}
        return func(*args, **kwargs)


_float32_default = _Float32Default()


@contextmanager
def use_torch_defaults() -> Iterator[None]:
    """Run the block with torch's default dtype, device, grad mode and autocast state."""
    with ExitStack() as stack:
        stack.enter_context(_float32_default)
        if torch.is_inference_mode_enabled():
            stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for device_type in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
            stack.enter_context(torch.autocast(device_type, enabled=False))
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        stack.enter_context(hardware.use_local_thread_count(hardware.get_thread_limit()))
        yield


@contextmanager
def isolate_training() -> Iterator[None]:
    """`use_torch_defaults`, and restore torch's global generators, which training seeds.

    Trainings in several threads would share those generators, so they run one at a time.
    """
    if is_command_line():
        yield
        return
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    devices = range(torch.accelerator.device_count() if accelerator else 0)
    device_type = accelerator.type if accelerator else "cuda"
    with (
        _training_lock,
        use_torch_defaults(),
        torch.random.fork_rng(devices, device_type=device_type),
    ):
        yield


def public_api(cls: Class) -> Class:
    """Check the argument types of the constructor and public methods of `cls`, and run them
    under `use_torch_defaults`. The constructor does not advance torch's global generator."""
    for name, method in list(vars(cls).items()):
        if not inspect.isfunction(method) or (name.startswith("_") and name != "__init__"):
            continue
        if name == "__init__":
            method = _use_private_generator(method)
        isolate = (
            _isolate_generator_function
            if inspect.isgeneratorfunction(method)
            else use_torch_defaults()
        )
        setattr(cls, name, check_argument_types(isolate(method)))
    return cls


def _use_private_generator(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with _PrivateGeneratorMode():
            return function(*args, **kwargs)

    return call


def _isolate_generator_function(
    function: Callable[..., Generator[Any, None, None]],
) -> Callable[..., Any]:
    """Wrap a generator `function` so that the host's state is restored at every yield."""

    @wraps(function)
    def iterate(*args: Any, **kwargs: Any) -> Iterator[Any]:
        with closing(function(*args, **kwargs)) as items:
            while True:
                try:
                    with use_torch_defaults():
                        item = next(items)
                except StopIteration:
                    return
                yield item

    return iterate
