import shutil
import sys
from pathlib import Path

import cantera
import numpy as np
import pytest
from cantera import yaml2ck
from mechanisms import BUNDLED, FILES
from tilewright.chemistry.kernel import parse_mechanism
from tilewright.chemistry.reading import read_gas
from tilewright.diagnostics import KernelError, ToolError
from tilewright.problem.spec import MechanismSpec

RATES = MechanismSpec("production_rates")


@pytest.fixture(scope="module")
def chemkin(tmp_path_factory):
    files = [tmp_path_factory.mktemp("chemkin") / name for name in ("c.inp", "t.dat", "tr.dat")]
    mechanism, thermo, transport = files
    yaml2ck.convert(
        FILES["h2o2"], mechanism_path=mechanism, thermo_path=thermo, transport_path=transport
    )
    return files


def test_chemkin_files_give_the_same_gas(chemkin):
    mechanism, thermo, transport = chemkin
    spec = MechanismSpec("viscosity", thermo, transport)
    gases = read_gas(mechanism, spec), cantera.Solution(FILES["h2o2"])
    for gas in gases:
        gas.TPY = 1500, 1e6, np.ones(gas.n_species)
    assert gases[0].viscosity == pytest.approx(gases[1].viscosity)
    assert gases[0].net_production_rates == pytest.approx(gases[1].net_production_rates)
    assert parse_mechanism(mechanism, spec).dependencies == tuple(chemkin)


def test_chemkin_files_that_are_missing_are_named_by_what_they_lack(chemkin):
    mechanism, thermo, _ = chemkin
    with pytest.raises(KernelError, match="No thermo data found for species 'H2'"):
        parse_mechanism(mechanism, RATES)
    with pytest.raises(KernelError, match="no transport data for the species `H2`, `H`"):
        parse_mechanism(mechanism, MechanismSpec("diffusion", thermo))


@pytest.mark.parametrize("name", ["h2o2.yaml", "c.inp"])
def test_line_ends_and_a_byte_order_mark_change_nothing(name, chemkin, tmp_path):
    clean, spec = FILES["h2o2"], RATES
    if name == "c.inp":
        clean, spec = chemkin[0], MechanismSpec("production_rates", chemkin[1])
    odd = tmp_path / f"é {name}"
    odd.write_bytes(b"\xef\xbb\xbf" + clean.read_bytes().replace(b"\n", b"\r\n"))
    assert parse_mechanism(odd, spec).kernel == parse_mechanism(clean, spec).kernel


@pytest.mark.parametrize(
    ("source", "spec", "message"),
    [
        (
            FILES["ammonia"],
            MechanismSpec("production_rates", phase="linear-Burke"),
            r"reaction \d+ \(`.*\(\+M\).*`\) has a rate of the type `linear-Burke`",
        ),
        (
            FILES["h2o2"],
            MechanismSpec("viscosity", phase="ohmech-RK"),
            "the phase `ohmech-RK` is `Redlich-Kwong`",
        ),
        (FILES["h2o2"], MechanismSpec("viscosity", phase="air"), "'air'"),
        (FILES["every_rate"], MechanismSpec("viscosity"), "no transport data for the species `O2`"),
        (BUNDLED / "gri30_ion.yaml", MechanismSpec("diffusion"), "`ionized-gas` transport"),
        (BUNDLED / "airNASA9.yaml", RATES, "has no kinetics"),
        (FILES["h2o2"], MechanismSpec("viscosity", FILES["h2o2"]), "don't apply"),
    ],
)
def test_what_is_not_supported_is_named(source, spec, message):
    with pytest.raises(KernelError, match=message) as caught:
        parse_mechanism(source, spec)
    assert source.name in str(caught.value)


@pytest.mark.parametrize("name", ["m.yaml", "m.inp", "m.cti"])
@pytest.mark.parametrize("content", [b"\xff\xfe\x00junk", b"phases: [\n  {name: 3\n", b"- 1"])
def test_junk_is_refused(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(KernelError, match=name):
        parse_mechanism(tmp_path / name, RATES)


@pytest.mark.parametrize("name", ["m.yaml", "m.inp"])
def test_an_empty_file_is_called_so(name, tmp_path):
    (tmp_path / name).touch()
    with pytest.raises(KernelError, match=f"{name} is empty"):
        parse_mechanism(tmp_path / name, RATES)


def test_a_mistake_in_yaml_has_its_line(tmp_path):
    text = FILES["every_rate"].read_text().replace("N2 + O <=> NO + N", "N2 + O <=> NO + X")
    (source := tmp_path / "m.yaml").write_text(text)
    line = text[: text.index("NO + X")].count("\n") + 1
    with pytest.raises(KernelError, match=rf"(?s)m.yaml:{line}:1: .*undeclared species: 'X'"):
        parse_mechanism(source, RATES)


def test_a_file_that_a_mechanism_draws_on_is_a_dependency(tmp_path):
    (beside := tmp_path / "mine.yaml").write_bytes(FILES["h2o2"].read_bytes())
    text = FILES["every_rate"].read_text().replace("h2o2.yaml", "mine.yaml")
    (source := tmp_path / "m.yaml").write_text(text)
    assert parse_mechanism(source, RATES).dependencies == (
        source,
        beside,
        BUNDLED / "airNASA9.yaml",
    )


def test_so_is_each_place_where_it_was_looked_for(tmp_path, monkeypatch):
    (work := tmp_path / "work").mkdir()
    (folder := tmp_path / "my data").mkdir()
    (folder / "steps.txt").write_text("steps: [{equation: H2 => 2 H, rate-constant: [1, 0, 0]}]")
    (source := tmp_path / "m.yaml").write_text(
        "phases:\n- {name: gas, thermo: ideal-gas, kinetics: gas,\n"
        "  species: [{h2o2.yaml/species: [H, H2]}], reactions: [my data/steps.txt/steps]}"
    )
    monkeypatch.chdir(work)
    parsed = parse_mechanism(source, RATES)
    assert parsed.dependencies == (source, FILES["h2o2"], folder / "steps.txt")
    assert parsed.missed == (tmp_path / "h2o2.yaml", work / "h2o2.yaml")
    for place in reversed(parsed.missed):
        place.write_text(FILES["h2o2"].read_text().replace("2.34433112", "2.5"))
        again = parse_mechanism(source, RATES)
        assert place in again.dependencies
        assert read_gas(source, RATES).species("H2").thermo.coeffs[8] == 2.5
        place.unlink()


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        (0, "H2 + O <=> H + OH", "H2 + O <=> H + H2O", "unbalanced"),
        (0, "H2 + O <=> H + OH", "H2 + X <=> H + OH", "X"),
        (0, "H2 + OH <=> H + H2O", "H2 + O <=> H + OH", r"duplicate.*See also .*c\.inp:\d+"),
        (0, "H2 + O <=> H + OH", "H2 + O <=> H + OH 1 2 x !", "reaction"),
        (0, "H2O2  AR", "H2O2  XY AR", "No thermo data found for species 'XY'"),
        (1, "TPIS78H   2", "TPIS78Zz  2", "Zz"),
        (1, "TPIS78H   2               G200.000", "TPIS78H   2               G2x0.000", "2x0"),
        (2, "H2O                2", "H2O                0", "geometry"),
        (2, "H2O                2", "H2O                x", "geometry"),
    ],
)
def test_a_mistake_in_chemkin_files_has_the_users_line(file, old, new, cause, chemkin, tmp_path):
    mechanism, *data = files = [Path(shutil.copy(each, tmp_path)) for each in chemkin]
    text = files[file].read_text()
    files[file].write_text(text.replace(old, new, 1))
    with pytest.raises(KernelError, match=f"(?s){cause}") as caught:
        parse_mechanism(mechanism, MechanismSpec("viscosity", *data))
    line = text[: text.index(old)].count("\n") + 1
    assert f"{files[file]}:{line}:" in str(caught.value) and ".yaml" not in str(caught.value)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cantera", None)
    with pytest.raises(ToolError, match=r"tilewright\[chemistry\]"):
        parse_mechanism(FILES["h2o2"], RATES)
