from dataclasses import replace

import pytest
from exports import SCALE_SPEC
from tilewright.pipeline.includes import reach_of


def reach(folder, files, **changes):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    spec = replace(SCALE_SPEC, source=folder / "k.cu", include=(folder / "inc",), **changes)
    return reach_of(spec)


def test_headers_of_every_branch_count_and_so_do_the_places_that_lack_them(tmp_path):
    source = '#if MODE == 2\n# include "a.h"\n#elif __has_include(<b.h>)\n#endif\n'
    found = reach(tmp_path, {"k.cu": source, "inc/a.h": '#include "a.h"\n#include \\\n"c.h"\n'})
    names = {str(path.relative_to(tmp_path)) for path in found.files}
    assert names == {"a.h", "inc/a.h", "inc/b.h", "inc/c.h"}
    assert not found.may_test_architecture


@pytest.mark.parametrize(
    ("files", "changes"),
    [
        ({"k.cu": '#include "a.h"', "a.h": "#if __CUDA_ARCH__ > 800\n#endif"}, {}),
        ({"k.cu": "#include HEADER"}, {}),
        ({"k.cu": "int lanes = LANES;"}, {"define": {"LANES": "__CUDA_ARCH__ / 10"}}),
    ],
)
def test_the_architecture_may_be_tested_out_of_sight(tmp_path, files, changes):
    assert reach(tmp_path, files, **changes).may_test_architecture
