"""Refusals that a user can act on. HTTP answers with their status, and the command line prints their message."""


class RefusedError(Exception):
    status = 400


class UnauthorisedError(RefusedError):
    status = 401


class NotFoundError(RefusedError):
    status = 404


class ErasedError(NotFoundError):
    status = 410


class ConflictError(RefusedError):
    status = 409


class TooLargeError(RefusedError):
    status = 413


class UnsupportedError(RefusedError):
    status = 415


class InvalidError(RefusedError):
    status = 422


class UnavailableError(RefusedError):
    status = 503
