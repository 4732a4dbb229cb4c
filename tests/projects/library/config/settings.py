SECRET_KEY = "for tests only"
INSTALLED_APPS = ["books"]
ROOT_URLCONF = "config.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# libpq takes the address and the user from the environment.
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "library"}}
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
PAGE_SIZE = 2
