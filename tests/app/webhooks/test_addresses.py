"""Nothing here is called: these are the checks alone."""

import pytest
from pydantic import ValidationError

from sinktrace.app.kit.settings import Settings
from sinktrace.app.webhooks.addresses import why_not_callable

SETTINGS = Settings(webhook_hosts="Cases.Example.test, 127.0.0.1 localhost,[::0:1],192.0.2.7")


@pytest.mark.parametrize(
    "url",
    [
        "https://cases.example.test/hook?token=1",
        "https://CASES.example.test:8443",
        "https://192.0.2.7/",
        "http://127.0.0.1:9000/hook",
        "http://localhost:9000/",
        "http://[0::1]:9000/",
    ],
)
def test_a_listed_host_may_be_called_on_any_port(url):
    assert why_not_callable(SETTINGS, url) is None
    assert "SINKTRACE_WEBHOOK_HOSTS" in why_not_callable(Settings(), url)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("https://example.test/", "not in SINKTRACE"),
        ("https://a.cases.example.test/", "not in SINKTRACE"),
        ("https://cases.example.test.other.test/", "not in SINKTRACE"),
        ("https://other.test#@cases.example.test/", "not in SINKTRACE"),
        ("http://127.0.0.2/", "not in SINKTRACE"),
        ("http://2130706433/", "not in SINKTRACE"),
        ("https://cases.example.test@other.test/", "no name or password"),
        ("https://ada:pw@cases.example.test/", "no name or password"),
        ("http://cases.example.test/", "Plain HTTP"),
        ("http://192.0.2.7/", "Plain HTTP"),
        ("ftp://cases.example.test/", "must begin with"),
        ("cases.example.test/hook", "must begin with"),
        ("https://cases.example.test:70000/", "port"),
        ("https://cases.example.test/\r\nHost: other.test", "not a valid URL"),
    ],
)
def test_any_other_url_is_refused(url, cause):
    assert cause in why_not_callable(SETTINGS, url)


@pytest.mark.parametrize("host", ["*", "*.example.test", "https://example.test", "a.test:443"])
def test_the_setting_takes_only_hosts(host):
    with pytest.raises(ValidationError, match="is not a host"):
        Settings(webhook_hosts=f"localhost,{host}")
