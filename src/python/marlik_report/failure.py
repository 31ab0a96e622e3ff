"""What ends the command with one message."""


class Failure(Exception):
    exit_code = 1


class BadInput(Failure):
    exit_code = 2
