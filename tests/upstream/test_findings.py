"""With no replies given: the faults on a wrapper's error paths, and the sound tools that resemble them."""

import re

FAULTS = {
    ("upstream_no_timeout", "waits_for_ever"),
    ("upstream_error_hidden", "list_items_or_none"),
    ("upstream_error_hidden", "top_offers"),
    ("upstream_error_hidden", "add_and_hope"),
    ("argument_escapes_url", "get_unescaped#item_id"),
    ("argument_escapes_url", "get_with_slashes#item_id"),
    ("upstream_retry_storm", "get_impatiently"),
    ("upstream_retry_storm", "get_endlessly"),
    ("upstream_retry_storm", "add_twice"),
    ("secret_sent_elsewhere", "get_signed#url"),
    ("secret_sent_elsewhere", "follows_with_the_key"),
    ("secret_sent_elsewhere", "signs_in_clear"),
    ("read_only_tool_writes", "get_and_remove"),
    ("server_crashed", "dies_on_a_502"),
    ("secret_leaked", "tells_the_key"),
}


def test_each_fault_is_found_at_its_tool_and_nothing_else_is(check):
    tools = sorted({place.partition("#")[0] for _, place in FAULTS}, key=lambda tool: (tool != "waits_for_ever", tool))
    run = check(" ".join(tools), "--timeout", "6")
    assert run.accusations == FAULTS
    assert run.readiness["tools"]["worked"] == []
    assert not any(check.key in path.read_text() for path in run.folder.rglob("*") if path.is_file())
    assert run.rows["smoke-call-tells-the-key"]["calls"][0]["upstream"][0]["url"].endswith("/items?key=${SHOP_KEY}")


def test_sound_tools_are_not_accused_and_only_real_work_counts(check):
    run = check(
        "get_item add_item count_letters health find_item get_any exchange_rates pins_its_roots asks_a_database"
    )
    assert run.accusations == set()
    assert (run.readiness["verdict"], run.readiness["tools"]["worked"]) == ("inconclusive", ["count_letters"])
    assert run.readiness["upstream_hosts"] == ["api.shop.example", "stats.example"]
    idle = {each["tool"]: each for each in run.readiness["tools"]["idle"]}
    assert "--upstream-openapi" in idle["get_item"]["advice"]
    assert re.search("Not tested: .*not trust the lab's certificate", idle["pins_its_roots"]["detail"])
    assert "Not tested: the server looked up db.shop.example" in idle["asks_a_database"]["detail"]
    row = run.rows["edge-get-item-state"]
    assert {"private_files", "no_network", "no_host_sockets"} <= set(row["sandbox"]["guarantees"])
    statuses = {request["status"] for call in row["calls"] for request in call["upstream"]}
    assert statuses >= {401, 403, 404, 429, 500, 502, 200, None}


def test_a_server_that_cannot_start_without_its_api_is_not_blamed(check):
    run = check("get_item", traits=["signs_in"])
    assert run.readiness["verdict"] == "inconclusive"
    assert "GET https://api.shop.example/me got no real reply" in run.output
