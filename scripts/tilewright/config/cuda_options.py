"""The compiler options that a kernel may ask for on `cuda`. NVRTC and nvcc read each alike."""

import re

from tilewright.diagnostics import ConfigError

_KNOWN = {
    "--use_fast_math": "",
    "--extra-device-vectorization": "",
    "--restrict": "",
    "--ftz": "true|false",
    "--prec-div": "true|false",
    "--prec-sqrt": "true|false",
    "--maxrregcount": r"1[6-9]|[2-9][0-9]|1[0-9][0-9]|2[0-4][0-9]|25[0-5]",
}
_ELSEWHERE = {
    "--fmad": "Use `math: strict` to keep multiplies and adds apart.",
    "--D": "Give macros under `define`.",
    "--I": "Give folders under `include`.",
}


def cuda_option(text: str) -> str:
    """In its long spelling: `-maxrregcount 64` is `--maxrregcount=64`."""
    name, _, value = re.sub(r"\s*=\s*|\s+", "=", f"--{text.strip().lstrip('-')}").partition("=")
    if name not in _KNOWN:
        hints = (hint for start, hint in _ELSEWHERE.items() if name.startswith(start))
        known = f"Known: {', '.join(_KNOWN)}."
        raise ConfigError(f"`{text}` is not an option that can be given", hint=next(hints, known))
    if not re.fullmatch(_KNOWN[name], value := value.lower()):
        wanted = {"": "no value", "true|false": "`true` or `false`"}.get(_KNOWN[name], "16 to 255")
        raise ConfigError(f"`{name}` takes {wanted}")
    return f"{name}={value}" if value else name
