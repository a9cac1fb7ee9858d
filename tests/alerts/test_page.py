import pytest

from pentad.alerts.words import SENTENCES
from pentad.evaluation.demo.traffic import load_demo_traffic
from pentad.server.web.words import korean
from tests.support.browser import NARROW, follow, press
from tests.support.server import until


def test_every_sentence_has_its_korean():
    assert set(SENTENCES.values()) <= set(korean())


@pytest.mark.parametrize("locale", ["en", "ko"])
def test_an_alert_is_tried_saved_followed_and_deleted(hook, workspace, open_tab, locale):
    def say(english):
        return korean()[english] if locale == "ko" else english

    load_demo_traffic(workspace)
    tab = open_tab(locale=locale, **{"viewport": NARROW} if locale == "ko" else {})
    follow(tab.sign_in(to="/alerts"), say("New alert"))
    tab.fill("[name=name]", "<b>claims</b>")
    assert not tab.is_visible("[name=bound]")
    press(tab, say("Try on past traffic"))
    assert "prompt_version = v8" in tab.inner_text("#past article")
    tab.audit()
    press(tab, say("Save"))
    until(lambda: hook.taken)
    tab.reload()
    assert say("firing") in tab.says()
    tab.audit()
    follow(tab, "<b>claims</b>")
    tab.audit()
    follow(tab, say("See what happened"))
    assert "/production?" in tab.url and "prompt_version = v8" in tab.says()
    tab.go_back()
    tab.on("dialog", lambda dialog: dialog.accept())
    press(tab, say("Delete"))
    assert say("This project has no alert yet.") in tab.says()
