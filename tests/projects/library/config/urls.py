from books import views
from django.urls import path

urlpatterns = [path("books/", views.catalogue)]
