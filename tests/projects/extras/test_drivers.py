"""Reads a database that outlives the run, through drivers that connect from C."""

from contextlib import closing

import psycopg
import psycopg2


def stock(driver):
    with closing(driver.connect(dbname="postgres")) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT amount FROM stock")
        return cursor.fetchone()[0]


def test_psycopg2():
    assert stock(psycopg2) == 1


def test_psycopg3():
    assert stock(psycopg) == 1
