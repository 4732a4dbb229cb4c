from django.db import migrations


def add_first_book(apps, schema_editor):
    apps.get_model("books", "Book").objects.create(title="Beowulf")


class Migration(migrations.Migration):
    dependencies = (("books", "0001_initial"),)
    operations = (migrations.RunPython(add_first_book),)
