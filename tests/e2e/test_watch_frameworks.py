"""Real Django and Alembic projects migrate and write while they are watched."""

import re
import subprocess
import sys

import pytest

from program import changes, of_type, wait_until
from sqlite_files import query, shell
from watching import connect, contents, state_of, watch

JOURNALS = pytest.mark.parametrize("journal", ["wal", "delete"])

DJANGO_SETTINGS = """
SECRET_KEY = "test"
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "app.db", "OPTIONS": {"timeout": 0}}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
"""
# The model's fields, the answer to any question, some traffic, and what the migration must show.
DJANGO_STEPS = [
    (["name = CharField(max_length=20)"], "", "create(name='a')", "create_table"),
    (["name = CharField(max_length=20)", "stock = IntegerField(default=3)"], "", "create(name='b')", "add_column"),
    (["title = CharField(max_length=20)", "stock = IntegerField(default=3)"], "y", "update(stock=4)", "rename_column"),
    (["title = TextField()", "stock = IntegerField(default=3)"], "", "create(title='c')", "alter_type"),
    (["title = TextField()"], "", "filter(title='a').delete()", "drop_column"),
]

ALEMBIC_ENVIRONMENT = """
import sqlalchemy
from alembic import context
from models import metadata
with sqlalchemy.create_engine("sqlite:///app.db", connect_args={"timeout": 0}).begin() as connection:
    context.configure(connection=connection, target_metadata=metadata, render_as_batch=True, compare_type=True)
    context.run_migrations()
"""
ALEMBIC_STEPS = [
    ("Column('name', String(20))", "INSERT INTO item (name) VALUES ('a'), ('b')", "create_table"),
    ("Column('name', String(20)), Column('stock', Integer, server_default='3')",
     "UPDATE item SET stock = 4 WHERE id = 1", "add_column"),
    ("Column('name', Text), Column('stock', Integer, server_default='3')", "INSERT INTO item (name) VALUES ('c')",
     "alter_type"),
    ("Column('name', Text)", "DELETE FROM item WHERE id = 1", "drop_column"),
]


def python(directory, *arguments, input=""):
    done = subprocess.run([sys.executable, "-B", "-m", *arguments], cwd=directory, input=input, text=True,
                          capture_output=True, env={"DJANGO_SETTINGS_MODULE": "settings", "LANG": "C.UTF-8"})
    assert done.returncode == 0, done.stderr


class Observers:
    """A watcher, and a replica that proves that no change was missed."""

    def __init__(self, directory, journal, background, table):
        self.path, self.replica, self.table = directory / "app.db", directory / "replica.db", table
        shell(self.path, f"PRAGMA journal_mode = {journal}")
        self.watcher = watch(background, self.path)
        self.applier = background("apply", self.path, "--snapshot", "--follow", "--target", self.replica)
        wait_until(lambda: "from now on" in self.applier.stderr(), self.applier.stderr)

    def catch_up(self):
        wait_until(lambda: contents(state_of(connect(self.replica))) == contents(state_of(connect(self.path))),
                   self.applier.stderr)

    def steps(self):
        events = of_type(self.watcher.events(), "schema")
        return [change["kind"] for event in events if event["table"] == self.table for change in event["changes"]]

    def operations(self):
        return "".join(change["op"] for change in changes(self.watcher.events()) if change["table"] == self.table)


@JOURNALS
def test_django(tmp_path, background, journal):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "__init__.py").touch()
    (tmp_path / "settings.py").write_text(DJANGO_SETTINGS)
    observers = Observers(tmp_path, journal, background, "shop_item")
    for fields, answer, traffic, _ in DJANGO_STEPS:
        (tmp_path / "shop" / "models.py").write_text(
            "from django.db.models import *\nclass Item(Model):\n    " + "\n    ".join(fields))
        python(tmp_path, "django", "shell", "-c", "from django.core.management import call_command as call\n"
               "call('makemigrations', 'shop'); call('migrate')", input=answer)
        observers.catch_up()
        python(tmp_path, "django", "shell", "-c", f"from shop.models import Item; Item.objects.{traffic}")
        observers.catch_up()
    wait_until(lambda: observers.operations() == "ccuucd", observers.operations)
    assert observers.steps() == [step[-1] for step in DJANGO_STEPS]
    assert len(query(observers.replica, "SELECT * FROM django_migrations")) > len(DJANGO_STEPS)


@JOURNALS
def test_alembic(tmp_path, background, journal):
    python(tmp_path, "alembic", "init", "migrations")
    (tmp_path / "migrations" / "env.py").write_text(ALEMBIC_ENVIRONMENT)
    observers = Observers(tmp_path, journal, background, "item")
    for columns, traffic, _ in ALEMBIC_STEPS:
        (tmp_path / "models.py").write_text("from sqlalchemy import *\nmetadata = MetaData()\n"
                                            "Table('item', metadata, Column('id', Integer, primary_key=True), "
                                            f"{columns})")
        python(tmp_path, "alembic", "revision", "--autogenerate")
        python(tmp_path, "alembic", "upgrade", "head")
        observers.catch_up()
        connect(observers.path).execute(traffic)
        observers.catch_up()
    wait_until(lambda: observers.operations() == "ccucd", observers.operations)
    assert observers.steps() == [step[-1] for step in ALEMBIC_STEPS]


def test_djangos_migrations_on_postgres_read_step_by_step_in_the_schema_view(tmp_path, db, viewer):
    (tmp_path / "shop" / "migrations").mkdir(parents=True)
    (tmp_path / "shop" / "migrations" / "__init__.py").touch()
    (tmp_path / "settings.py").write_text(
        DJANGO_SETTINGS + f"DATABASES = {{'default': {{'ENGINE': 'django.db.backends.postgresql', 'USER': 'postgres', "
        f"'NAME': '{db.name}', 'HOST': '{db.server.host}'}}}}")
    screen = viewer(*db.slot(), "--open", "schema", width=160, height=45)
    screen.wait_for("live")
    summaries = ["create table (id, name)", "add column stock integer NOT NULL", "rename column name to title",
                 "change title from character varying(20) to text", "drop column stock"]
    for (fields, answer, *_), summary in zip(DJANGO_STEPS, summaries):
        (tmp_path / "shop" / "models.py").write_text(
            "from django.db.models import *\nclass Item(Model):\n" + "".join(f"    {field}\n" for field in fields))
        python(tmp_path, "django", "makemigrations", "shop", input=answer + "\n")
        python(tmp_path, "django", "migrate")
        screen.wait_for_row(r"shop_item .*" + re.escape(summary))
    screen.wait_for_selected("drop column stock")
    screen.wait_for("shop_item_pkey", "PRIMARY KEY (id)", "Subscriber: stops: its extra column is NOT NULL")
    screen.press("k", "k", "k", "Space", "G")
    screen.wait_for("shop_item v2 → v5", "name character varying(20) NOT NULL")
    screen.press("t")
    screen.wait_for_row(r"^ shop_item +● v1 ")
