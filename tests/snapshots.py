"""The whole content of a study's store, to show that a command changed nothing."""


def dump(study):
    with study.store.connection() as db:
        return list(db.iterdump())
