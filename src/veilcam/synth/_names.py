"""The names of people and takes in a rendered folder."""


def subject(person: int) -> str:
    return f"p{person + 1:02d}"


def take_name(person: int, take: int) -> str:
    return f"{subject(person)}-{take + 1:02d}"
