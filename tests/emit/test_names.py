from agreement import assert_agrees
from tilewright.emit.names import c_name
from tilewright.schedule.steps.common import Bind, Specialise, Split, Vectorise


def test_a_moved_name_stays_apart_from_one_that_was_spelt_so():
    assert len({c_name(name) for name in ("new", "new_", "new__")}) == 3
    assert c_name("row") == "row"


def test_users_names_may_be_those_of_our_types_variables_and_headers():
    names = ["vint32", "launch", "tw", "TW_LANES", "taken", "out_sum", "WNOWAIT", "PDP_ENDIAN"]
    text = f"""__kernel void k(__global const int* a, __global int* out) {{
        int i = get_global_id(0), {", ".join(f"{x} = a[i + {n}]" for n, x in enumerate(names))};
        for (int k = 0; k < 6; k++) {{ if (a[i + k] > 4) taken++; out[i] += {" ^ ".join(names)}; }}
    }}"""
    assert_agrees(
        text,
        scalars={},
        launch={"threads": [8], "block": [8]},
        arrays={name: {"shape": [16], "range": [0, 9]} for name in ("a", "out")},
        recipe=(Specialise(), Split("i", 4, "b"), Bind(("b",), "blocks"), Vectorise("i", 4)),
        language="opencl",
    )
