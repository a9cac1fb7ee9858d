"""A real OpenID provider on loopback: Django OAuth Toolkit, set up with a few people.

Run as a script, it prints its port and serves. Its issuer is on `localhost`, which to a browser is
another site than pentad's 127.0.0.1.
"""

import socket
import subprocess
import sys
from contextlib import contextmanager

CLIENT_ID, CLIENT_SECRET, PASSWORD = "pentad", "the-clients-secret", "at-the-provider"
PEOPLE = {
    "staff": {"email": "Staff@corp.example", "email_verified": True, "groups": ["evals"]},
    "sales": {"email": "sales@corp.example", "email_verified": True, "groups": ["sales"]},
    "unverified": {"email": "new@corp.example", "email_verified": False, "groups": ["evals"]},
    "guest": {"email": "guest@notcorp.example", "email_verified": True, "groups": ["evals"]},
    "namesake": {"email": "staff@corp.example", "email_verified": True, "groups": ["evals"]},
}
LOGIN = '<form method="post">{% csrf_token %}{{ form }}<button>Log in</button></form>'

urlpatterns = []


@contextmanager
def openid_provider(folder):
    """Yields its issuer."""
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-P", __file__], cwd=folder, stdout=subprocess.PIPE, stderr=log
        ) as process,
    ):
        try:
            port = process.stdout.readline()
            assert port, (folder / "log").read_text()
            yield f"http://localhost:{int(port)}/o"
        finally:
            process.kill()


def _configure():
    import django
    from django.conf import settings
    from joserfc.jwk import RSAKey

    apps = ("django.contrib.auth", "django.contrib.contenttypes", "oauth2_provider")
    templates = ("django.template.loaders.locmem.Loader", {"registration/login.html": LOGIN})
    settings.configure(
        SECRET_KEY="only for tests",
        ALLOWED_HOSTS=["localhost"],
        ROOT_URLCONF=__name__,
        INSTALLED_APPS=apps,
        MIGRATION_MODULES={app.rpartition(".")[2]: None for app in apps},
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "provider.db"}},
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "OPTIONS": {"loaders": [templates]},
            }
        ],
        OAUTH2_PROVIDER={
            "OIDC_ENABLED": True,
            "OIDC_RSA_PRIVATE_KEY": RSAKey.generate_key(2048).as_pem(private=True).decode(),
            "OAUTH2_VALIDATOR_CLASS": f"{__name__}.Validator",
            "PKCE_REQUIRED": True,
            "SCOPES": {name: name for name in ("openid", "email", "profile")},
        },
    )
    django.setup()


def _serve():
    import uvicorn
    from django.contrib.auth.models import User
    from django.contrib.auth.views import LoginView
    from django.core.asgi import get_asgi_application
    from django.core.management import call_command
    from django.urls import include, path
    from oauth2_provider.models import Application

    call_command("migrate", run_syncdb=True, verbosity=0)
    for name in PEOPLE:
        User.objects.create_user(name, password=PASSWORD)
    Application.objects.create(
        client_id=CLIENT_ID,
        client_secret=CLIENT_SECRET,
        client_type="confidential",
        authorization_grant_type="authorization-code",
        algorithm="RS256",
        redirect_uris="http://127.0.0.1/sign-on/callback",  # on loopback, any port matches
        skip_authorization=True,
    )
    urlpatterns.append(path("o/", include("oauth2_provider.urls")))
    urlpatterns.append(path("accounts/login/", LoginView.as_view()))
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(get_asgi_application(), log_config=None, ws="none")).run(
        [listener]
    )


if __name__ == "__main__":
    _configure()
    from oauth2_provider.oauth2_validators import OAuth2Validator

    class Validator(OAuth2Validator):
        oidc_claim_scope = None

        def get_additional_claims(self, request):
            return PEOPLE[request.user.username]

    _serve()
