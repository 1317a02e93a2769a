"""A box office with four kinds of transaction, and six customers at once.

    python3 app.py SOCKET DATABASE

The database needs the tables of schema.sql, empty. The user is root, with no password.
"""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pymysql
from pymysql.cursors import Cursor

DEADLOCK = 1213


def book(db: Cursor, customer: int, concert: int, seats: int) -> None:
    db.execute(
        "INSERT INTO booking (customer_id, concert_id, seats) VALUES (%s, %s, %s)",
        (customer, concert, seats),
    )
    db.execute("UPDATE concert SET seats_left = seats_left - %s WHERE id = %s", (seats, concert))
    db.execute("UPDATE customer SET credit = credit - %s WHERE id = %s", (20 * seats, customer))


def give_back(db: Cursor, customer: int, concert: int, seats: int) -> None:
    db.execute("UPDATE customer SET credit = credit + %s WHERE id = %s", (15 * seats, customer))
    db.execute("UPDATE concert SET seats_left = seats_left + %s WHERE id = %s", (seats, concert))


def buy_snacks(db: Cursor, basket: list[int]) -> None:
    for snack in basket:
        db.execute("UPDATE snack SET stock = stock - 1 WHERE id = %s", (snack,))


def top_up(db: Cursor, customer: int, amount: int) -> None:
    db.execute("SELECT credit FROM customer WHERE id = %s FOR UPDATE", (customer,))
    db.execute("UPDATE customer SET credit = credit + %s WHERE id = %s", (amount, customer))


def serve(db: Cursor, dice: random.Random) -> None:
    customer, concert, seats = dice.randint(11, 14), dice.randint(21, 24), dice.randint(2, 5)
    match dice.randrange(4):
        case 0:
            book(db, customer, concert, seats)
        case 1:
            give_back(db, customer, concert, seats)
        case 2:
            buy_snacks(db, dice.sample(range(31, 35), 2))
        case _:
            top_up(db, customer, dice.randint(10, 90))


def connect() -> "pymysql.Connection[Cursor]":
    return pymysql.connect(unix_socket=sys.argv[1], user="root", database=sys.argv[2])


def visit(seed: int) -> int:
    """Returns how many of its transactions were rolled back."""
    dice = random.Random(seed)
    victims = 0
    with connect() as connection:
        for _ in range(25):
            try:
                serve(connection.cursor(), dice)
                time.sleep(0.002)
                connection.commit()
            except pymysql.OperationalError as error:
                if error.args[0] != DEADLOCK:
                    raise
                connection.rollback()
                victims += 1
    return victims


def main() -> None:
    with connect() as connection:
        for table in ("customer", "concert", "snack"):
            connection.cursor().executemany(f"INSERT INTO {table} (id) VALUES (%s)", range(1, 100))
        connection.commit()
    with ThreadPoolExecutor(6) as pool:
        print(sum(pool.map(visit, range(6))), "deadlocks")


if __name__ == "__main__":
    main()
