"""The shell, on a pseudo-terminal."""

import fcntl
import os
import pty
import select
import signal
import sqlite3
import struct
import subprocess
import termios

import pytest
from conftest import COMMAND

PROMPT = "lochan> "


class Shell:
    def __init__(self, lochan, home):
        self.terminal, side = pty.openpty()
        fcntl.ioctl(side, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 200, 0, 0))
        self.process = subprocess.Popen(
            [COMMAND, *lochan.options, "--format", "csv"],
            stdin=side,
            stdout=side,
            stderr=side,
            env={**os.environ, "HOME": str(home), "TERM": "xterm", "LC_ALL": "C"},
            start_new_session=True,
            preexec_fn=self.take_terminal,
        )
        os.close(side)
        self.unread = b""
        self.expect_prompt()

    @staticmethod
    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def expect(self, text):
        """Waits for the text, and gives what came before it."""
        while text.encode() not in self.unread:
            assert select.select([self.terminal], [], [], 60)[0], self.unread
            self.unread += os.read(self.terminal, 4096)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode().replace("\r", "")

    def expect_prompt(self, prompt=PROMPT):
        """Also waits until the editor has the terminal, which it takes after it prompts."""
        before = self.expect(prompt)
        while termios.tcgetattr(self.terminal)[3] & termios.ICANON:
            assert self.process.poll() is None
            select.select([], [], [], 0.01)
        return before

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def enter(self, keys, prompt=PROMPT):
        self.type(keys + "\n")
        self.expect("\n")
        return self.expect_prompt(prompt)


@pytest.fixture
def start(lochan, tmp_path):
    shells = []

    def start_shell():
        shells.append(Shell(lochan, tmp_path))
        return shells[-1]

    yield start_shell
    for shell in shells:
        shell.process.kill()
        shell.process.wait()
        os.close(shell.terminal)


def test_statements_span_lines_and_errors_do_not_end_the_shell(start):
    shell = start()
    assert "error" in shell.enter("SELECT * FROM missing;")
    shell.enter("SELECT 'é;", prompt="...> ")
    assert 'a\n"é;\n"\n' in shell.enter("' AS a;")
    assert "semicolon" in shell.enter("help")
    shell.type("exit\n")
    assert shell.process.wait(60) == 0


def test_history_outlasts_the_shell(start, tmp_path):
    shell = start()
    shell.enter("SELECT 6 * 7 AS answer;")
    shell.type("\x04")
    assert shell.process.wait(60) == 0
    assert (tmp_path / ".lochan_history").stat().st_mode & 0o077 == 0
    assert "answer\n42\n" in start().enter("\x1b[A")


def test_tab_completes_keywords_tables_and_columns(lochan, start):
    lochan.sql("CREATE NAMESPACE shop; CREATE TABLE shop.sales AS SELECT 5 qty_in, 7 qty_out")
    shell = start()
    assert "qty_out\n7\n" in shell.enter("sele\tqty_out FROM shop.sa\tWHERE qty_i\t= 5;")
    shell.enter("USE shop;")
    assert "qty_in\n5\n" in shell.enter("SELECT qty_in FROM sal\t;")
    shell.type("DELETE FROM shop.sales WHERE qty_\t")
    shell.expect("qty_in  qty_out")


def test_ctrl_c_drops_the_statement_being_typed(start):
    shell = start()
    shell.enter("SELECT nothing", prompt="...> ")
    shell.type("\x03")
    shell.expect_prompt()
    assert "a\n1\n" in shell.enter("SELECT 1 AS a;")


def test_a_long_statement_shows_progress_and_ctrl_c_cancels_it(lochan, start):
    lochan.sql("CREATE TABLE t (n INT)")
    shell = start()
    other = sqlite3.connect(lochan.warehouse / "catalog.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    shell.type("INSERT INTO t VALUES (1);\n")
    shell.expect(" rows, ")
    shell.type("\x03")
    assert "cancelled" in shell.expect_prompt()
    other.close()
    assert "n\n0\n" in shell.enter("SELECT count(*) AS n FROM t;")
    assert not list(lochan.warehouse.rglob("*.parquet"))
