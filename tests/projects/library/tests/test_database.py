import pytest
from books.models import Book
from django.core.management import call_command

pytestmark = pytest.mark.django_db


def test_fixture():
    call_command("loaddata", "novels")
    assert Book.objects.get(pk=100).title == "Emma"


def test_migration():
    assert [book.title for book in Book.objects.all()] == ["Beowulf"]


def test_setting(client):
    Book.objects.bulk_create([Book(title="Candide"), Book(title="Dracula")])
    assert client.get("/books/").content.count(b"<p>") == 2


def test_template(client):
    assert b"<h1>Catalogue</h1>" in client.get("/books/").content
