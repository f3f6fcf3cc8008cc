import keelwatch


def test_the_demo_names_the_fault_in_a_report_with_its_sensitivity(cli, tmp_path):
    run = cli("demo", "--out", tmp_path)
    assert run.returncode == 0, run.stderr
    dive, report = sorted(tmp_path.glob("*.html"))
    assert run.stdout.index("FAULT  simulated-dive.BIN: Thruster 5") < run.stdout.index("Learning from")
    assert dive.as_uri() in run.stdout
    assert report.as_uri() in run.stdout
    assert "HEALTHY  simulated-healthy.csv" in run.stdout
    page = report.read_text(encoding="utf-8")
    assert "Thruster 1 (left) has given" in page and "It is like the examples of entanglement." in page
    bias = keelwatch.load(tmp_path / "simulated-boat.kw").sensitivity["channels"]["surge"]["bias"]
    assert f">{bias:g} m/s" in page
