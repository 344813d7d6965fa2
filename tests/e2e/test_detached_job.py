from support.jobs import call_case, latest, statuses, write_plan, write_spec


def test_a_detached_test_says_how_to_fetch_it_for_review(cli, stack, tmp_path):
    write_spec(tmp_path, review={})
    write_plan(tmp_path, [call_case("bad", "get_parcel", parcel_id="absent")])

    detached = cli("test", "--detach", env=stack.env)
    watch = detached.stderr.partition(": ghostlab ")[2].replace("RUN", detached.stdout.strip(), 1).split()

    assert cli(*watch, env=stack.env).returncode == 1
    assert statuses(tmp_path) == {"bad": "fail"}
    assert "Verdict: needs-work" in cli("review").stdout
    assert (latest(tmp_path, "test") / "readiness.json").exists()
