import pytest
from project import SCALE, Project, entry
from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError
from tilewright.pipeline.prepare.against import contents_digest


@pytest.fixture
def configured(tmp_path):
    project = Project(tmp_path)
    for name, text in {"k.cu": SCALE, "a.c": "", "a.py": "import b", "b.py": "import c"}.items():
        project.write(name, text)

    def load(**against):
        project.configure({"k": entry("k.cu", against={"source": "a.c", "entry": "f"} | against)})
        return load_config(tmp_path / "config.yaml").against["k"]

    return load


def test_flags_are_a_text_or_a_list_and_replace_the_defaults(configured):
    assert configured().flags == ("-O3", "-march=native", "-fopenmp")
    assert configured(flags="-O2 '-DA=b c'").flags == ("-O2", "-DA=b c")
    assert configured(flags=["-O2", "-lm"]).flags == ("-O2", "-lm")
    assert configured(flags="").flags == configured(flags=[]).flags == ()


@pytest.mark.parametrize(
    ("against", "cause"),
    [
        ({"source": "gone.c"}, "there is no file"),
        ({"source": "k.cu"}, "no file of C, C.. or Python"),
        ({"entry": "f; int g"}, "not the name of a function"),
        ({"flags": "'-O2"}, "can't be split"),
        ({"source": "a.py", "flags": "-O2"}, "has no flags"),
        ({"flag": "-O2"}, "unknown key\n.*flags"),
    ],
)
def test_a_mistake_is_told_with_its_line(configured, against, cause):
    with pytest.raises(ConfigError, match=rf"(?s)config.yaml:\d+.*against.*{cause}"):
        configured(**against)


def test_a_module_that_python_imports_counts_as_its_contents(configured, tmp_path):
    spec = configured(source="a.py")
    before = contents_digest(spec, ())
    (tmp_path / "unrelated.py").write_text("")
    assert contents_digest(spec, ()) == before
    (tmp_path / "c.py").write_text("")
    assert contents_digest(spec, ()) != before
