"""The policy that is made of what a resource declares."""

from ghostlab_mcp.apps.resource import WidgetResource


def directives(resource):
    return dict(directive.split(" ", 1) for directive in resource.policy.split("; "))


def test_with_no_declaration_nothing_leaves_the_page():
    policy = directives(WidgetResource("ui://a"))
    assert [policy[name] for name in ("default-src", "connect-src", "frame-src", "object-src")] == ["'none'"] * 4
    assert (policy["script-src"], policy["img-src"]) == ("'self' 'unsafe-inline' 'report-sample'", "'self' data:")


def test_only_origins_get_into_the_policy():
    csp = {
        "connectDomains": ["wss://live.example.com:8443", "https://a.example.com; script-src *", 7],
        "resourceDomains": ["https://*.example.com", "'unsafe-eval'"],
        "frameDomains": "https://b.example.com",
        "connect_domains": ["https://c.example.com"],
    }
    resource = WidgetResource("ui://a", settings={"csp": csp})
    policy = directives(resource)
    assert (policy["connect-src"], policy["frame-src"]) == ("wss://live.example.com:8443", "'none'")
    assert policy["script-src"] == "'self' 'unsafe-inline' 'report-sample' https://*.example.com"
    assert len(resource.invalid_csp_entries) == 5
