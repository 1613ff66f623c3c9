import pytest
from playwright.sync_api import expect

from tests.app.access.sign_on.faults import FAULTS
from tests.app.access.sign_on.provider import sign_on
from tests.app.access.staff import expire, hire
from tests.app.reviewing import command

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def page(browser, bank):
    with browser.new_context(base_url=bank.address) as window:
        page, errors = window.new_page(), []
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/")
        yield page
    assert errors == []


def begin(page):
    page.get_by_role("link", name="single sign-on").click()


def authorize(page, subject):
    page.get_by_placeholder("sub").fill(subject)
    with page.expect_navigation():
        page.get_by_role("button", name="Authorize").click()


def test_signing_on_returns_to_what_was_typed_and_signing_out_stays_out(bank, page):
    subject = bank.provider.employ(["it"])
    begin(page)
    authorize(page, subject)
    expect(page.locator(".who")).to_have_text(f"{subject} · admin")
    page.goto("/people")
    page.get_by_label("The key's name").fill("typed before")
    page.get_by_label("When the key expires").select_option("30")
    expire(bank, subject)
    page.get_by_role("button", name="Create key").click()
    bank.provider.rotating = True
    begin(page)
    authorize(page, subject)
    expect(page.get_by_label("The key's name")).to_have_value("typed before")
    page.get_by_role("button", name="Create key").click()
    expect(page.locator("#secret")).to_be_visible()
    made = bank.admin.get("/v1/keys").json()["items"][-1]
    assert made["name"] == "typed before" and made["expires_at"]

    page.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url("/sign-in")
    begin(page)
    page.wait_for_url("**/oauth2/authorize?*prompt=login*")


def test_each_fault_is_told_and_signs_nobody_in(bank, page):
    def refused(told):
        expect(page.locator("#cause")).to_contain_text(told)
        assert "sinktrace_session" not in [cookie["name"] for cookie in page.context.cookies()]
        bank.provider.mend()

    subject = bank.provider.employ()
    for fault in ("nonce", "audience", "issuer", "signature", "expired"):
        part, wrong, told = FAULTS[fault]
        setattr(bank.provider, part, wrong)
        begin(page)
        authorize(page, subject)
        refused(told)
    begin(page)
    page.get_by_placeholder("sub").wait_for()
    page.goto(page.url.replace("state=", "state=wrong"))
    authorize(page, subject)
    refused("not begun in this browser")
    bank.provider.stop()
    try:
        begin(page)
        refused("The provider cannot be reached")
    finally:
        bank.provider.start()


def test_an_admin_gets_in_by_a_link_and_deals_with_those_who_wait(bank, page):
    def press(label):
        with page.expect_navigation():
            page.get_by_role("button", name=label, exact=True).click()

    name, admin = hire(bank, "analyst"), hire(bank, "admin")
    same, namesake = (bank.provider.employ(name=f"{name}@{at}") for at in ("bank", "branch"))
    new = bank.provider.employ()
    assert [sign_on(bank, s).answer.status_code for s in (same, namesake, new)] == [403, 403, 303]
    link = command(bank, "people", "sign-in-link", admin).stdout.strip()
    page.goto(f"/sign-in/link#{link.partition('#')[2]}")
    expect(page).to_have_url("/sign-in/link")
    press("Sign in")
    page.goto("/people")
    page.get_by_label(f"Who {name}@bank is").select_option(label=name)
    press(f"Link: {name}@bank")
    press(f"Admit as new: {name}@branch")
    press(f"Vouch: {new}")
    expect(page.locator("#identities").filter(has_text=new)).to_have_count(0)
    assert [sign_on(bank, s).answer.status_code for s in (same, namesake)] == [303, 303]
    press(f"Unlink: {name}")
    expect(page.locator("#identities")).to_contain_text(f"It was unlinked from {name}.")
