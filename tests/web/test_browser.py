def test_signing_in_and_out(open_tab):
    tab = open_tab()
    tab.expect_status(404, 422)
    tab.sign_in("wrong", to="/nowhere?a=1")
    assert "unknown or revoked" in tab.inner_text(".field-error")
    tab.audit()
    tab.fill("[name=key]", tab.api.key)
    tab.get_by_role("button", name="Sign in").click()
    tab.wait_for_url("**/nowhere?a=1")
    tab.audit()
    tab.click(".menu summary")
    tab.get_by_role("button", name="Sign out").click()
    tab.wait_for_url("**/sign-in")


def test_visitor(visitor):
    assert visitor.post("/sign-out").status_code == 303
