"""A made-up class's responses, laid out as Google Forms and Microsoft Forms export them."""

import csv
from datetime import datetime, timedelta
from random import Random

import openpyxl

from osdg_kit.classroom import codes

FIRST_NAMES = ["Priya", "Will", "Zoë", "Mark", "Wei", "Amara", "José", "Hope", "Olek", "Noor"]
SURNAMES = ["Raman", "Long", "Müller", "Okafor"]
START = datetime(2027, 3, 1, 10, 5)


def name(student):
    return f"{FIRST_NAMES[student % 10]} {SURNAMES[student // 10 % 4]}"


def address(student):
    # The username begins like a code.
    return f"mh{1200 + student}@uni.example"


def code(game, student):
    rng = Random(student)
    if game == codes.REPEATED:
        moves = rng.choices(codes.ALPHABET, k=18)
    else:
        moves = rng.choices(codes.ALPHABET[:24], k=10)
    ticket = codes.base_32(student, codes.TICKET_LENGTH)
    return str(codes.Code(game, student % codes.SEEDS, ticket, "".join(moves)))


def played(game, students):
    return [code(game, student) for student in range(students)]


def google(folder, questions):
    """`questions` has a list of answers under each heading."""
    path = folder / "responses.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(["Timestamp", "Username", *questions])
        for student, answers in enumerate(zip(*questions.values(), strict=True)):
            sent = START + timedelta(seconds=student // 4)
            writer.writerow([f"{sent:%Y/%m/%d %I:%M:%S %p} GMT+1", address(student), *answers])
    return path


def microsoft(folder, questions):
    book = openpyxl.Workbook()
    added = ["ID", "Start time", "Completion time", "Email", "Name", "Last modified time"]
    book.active.append([*added, *questions])
    for student, answers in enumerate(zip(*questions.values(), strict=True)):
        sent = START + timedelta(seconds=student // 4)
        who = [address(student), name(student)]
        book.active.append([student + 1, START, sent, *who, None, *answers])
    book.save(folder / "responses.xlsx")
    return folder / "responses.xlsx"
