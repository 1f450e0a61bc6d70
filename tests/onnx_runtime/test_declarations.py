"""The provider's own declarations of ONNX Runtime's interface, and its check of the version."""

import re
import sys
from pathlib import Path

from programs import output_of, output_of_script

OWN = Path(__file__).parents[2] / "provider/onnxruntime_api.h"
EXPORTS = {
    "CreateEpFactories": "CreateEpApiFactoriesFn",
    "ReleaseEpFactory": "ReleaseEpApiFactoryFn",
}


def same_type(one, other):
    return f"__builtin_types_compatible_p(__typeof__({one}), __typeof__({other}))"


def claims_about_structs(text):
    for body, own in re.findall(r"typedef struct \{(.*?)\} (ort_\w+);", text, re.DOTALL):
        real = own.title().replace("_", "")
        for declaration in body.split(";")[:-1]:
            if gap := re.search(r"entries_(\d+)_to_(\d+)", declaration):
                yield f"offsetof({own}, {gap[0]}) == {gap[1]} * sizeof(void *)"
                count = int(gap[2]) + 1 - int(gap[1])
                yield f"sizeof((({own} *)0)->{gap[0]}) == {count} * sizeof(void *)"
                continue
            member = re.search(r"(?<=\(\*)\w+|\w+$", declaration)[0]
            yield f"offsetof({own}, {member}) == offsetof({real}, {member})"
            yield same_type(f"(({own} *)0)->{member}", f"(({real} *)0)->{member}")
        if "ort_version_supported" in body:  # ONNX Runtime may read any entry of these
            yield f"sizeof({own}) >= sizeof({real})"


def test_every_constant_offset_and_signature_is_the_real_one(headers, tmp_path):
    text = OWN.read_text()
    constants = re.findall(r"^    (\w+) = \d+,", text, re.MULTILINE)
    claims = [
        *(f"(int)own_{name} == (int){name}" for name in constants),
        *claims_about_structs(text),
        *(same_type(f"&{name}", f"({real})0") for name, real in EXPORTS.items()),
    ]
    assert len(constants) > 10
    assert sum("compatible" in claim for claim in claims) > text.count("\n    OrtStatus *(*")
    lines = [
        "#include <onnxruntime_c_api.h>",
        *(f"#define {name} own_{name}" for name in constants),
        f'#include "{OWN}"',
        *(f"#undef {name}" for name in constants),
        *(f'_Static_assert({claim}, "{claim}");' for claim in claims),
    ]
    (tmp_path / "claims.c").write_text("\n".join([*lines, ""]))
    output_of("cc", "-std=gnu11", "-fsyntax-only", f"-isystem{headers}", tmp_path / "claims.c")


def test_the_plug_in_names_a_version_that_is_too_old():
    """A stand-in for ONNX Runtime 1.22, whose CreateStatus() prints."""
    message = output_of_script(
        "from ctypes import *",
        "import heddle.onnxruntime",
        "create_status = CFUNCTYPE(c_void_p, c_int, c_char_p)(lambda _, text: print(text) or 1)",
        "api, version = pointer(create_status), create_string_buffer(b'1.22.1')",
        "table = lambda asked: cast(api, c_void_p).value if asked <= 22 else None",
        "text = lambda: addressof(version)",
        "entries = CFUNCTYPE(c_void_p, c_uint32)(table), CFUNCTYPE(c_void_p)(text)",
        "base = (c_void_p * 2)(*(cast(entry, c_void_p) for entry in entries))",
        "create = CDLL(heddle.onnxruntime.library_path()).CreateEpFactories",
        "assert create(b'', base, None, byref(c_void_p()), c_size_t(1), byref(c_size_t())) == 1",
    )
    assert "needs ONNX Runtime 1.23.1 or later, not 1.22.1" in message


def test_python_names_a_version_that_is_too_old_or_missing():
    for stand_in, advice in [
        ("types.SimpleNamespace(__version__='1.22.1')", "1.23.1 or later, not 1.22.1"),
        ("None", "pip install onnxruntime"),
    ]:
        message = output_of_script(
            "import sys, types",
            f"sys.modules['onnxruntime'] = {stand_in}",
            "import heddle",
            "try: heddle.onnxruntime",
            "except ImportError as error: print(error)",
        )
        assert advice in message


def test_it_needs_no_pytorch():
    output_of(
        sys.executable, "-c", "import sys, heddle.onnxruntime; assert 'torch' not in sys.modules"
    )
