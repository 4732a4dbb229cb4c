from django.conf import settings
from django.shortcuts import render

from books.models import Book
from books.titles import tidy


def catalogue(request):
    books = Book.objects.order_by("title")[: settings.PAGE_SIZE]
    return render(request, "books/catalogue.html", {"titles": [tidy(book.title) for book in books]})
