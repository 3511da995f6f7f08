"""`heartsay users`."""

import getpass
import sys
from argparse import Namespace

from heartsay.accounts import Account, Accounts, is_easy_pin, random_pin, token_id
from heartsay.cli.stdin import lines
from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.views import table
from heartsay.errors import InputError
from heartsay.runtime import Runtime


def add(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    account = _accounts(runtime).add(_name(options), options.phone)
    terminal.result(account.to_json(), plain(f"Added {account.name}."))
    terminal.show("`heartsay users token` gives them the page and the API, and `heartsay users pin` the telephone.")


def list_users(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    listing = table("user", "account number", "telephone", "PIN", "tokens")
    for account in _accounts(runtime).all():
        terminal.result(account.to_json(), None)
        listing.add_row(
            plain(account.name), account.number, account.phone or "", _pin_state(account), " ".join(account.token_ids)
        )
    terminal.show(listing if listing.row_count else "There are no users: add one with `heartsay users add NAME`.")


def token(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    accounts = _accounts(runtime)
    name = accounts.get(_name(options)).name
    made = accounts.new_token(name, shared=options.shared)
    terminal.result({"user": name, "token": made, "id": token_id(made)}, None)
    if not terminal.as_json:
        print(made, flush=True)  # alone and unwrapped, for a script to take
        terminal.note(f"That is token {token_id(made)} for {name}. It cannot be shown again.")


def revoke(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    name = _name(options)
    count = _accounts(runtime).revoke(name, options.id)
    said = f"Revoked {count} token{'' if count == 1 else 's'} of {name}."
    terminal.result({"user": name, "revoked": count}, plain(said))


def pin(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    if options.stray:
        raise InputError("A PIN is never an argument, which others can see: type it when asked, or pipe it in.")
    accounts = _accounts(runtime)
    name = accounts.get(_name(options)).name
    chosen = None if options.remove else random_pin() if options.random else _read_pin()
    accounts.set_pin(name, chosen)
    account = accounts.get(name)
    if chosen is None:
        terminal.result(account.to_json(), plain(f"{name} has no PIN now, and is a guest on the telephone."))
    elif options.random:
        terminal.result(account.to_json() | {"pin": chosen}, plain(f"The PIN of {name} is {chosen}. {_how(account)}"))
    else:
        terminal.result(account.to_json(), plain(f"The PIN of {name} is set. {_how(account)}"))
        if is_easy_pin(chosen):
            terminal.note("That PIN is easy to guess: --random makes a better one.", "yellow")


def phone(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    accounts, name = _accounts(runtime), _name(options)
    accounts.set_phone(name, options.phone)
    account = accounts.get(name)
    terminal.result(account.to_json(), plain(f"The telephone number of {name} is {account.phone or 'removed'}."))


def remove(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    name = _name(options)
    _accounts(runtime).remove(name)
    terminal.result({"user": name, "removed": True}, plain(f"Removed {name}, with their tokens and PIN."))
    terminal.show("What is remembered under that name stays until `heartsay memory forget --all --yes --user NAME`.")


def _accounts(runtime: Runtime) -> Accounts:
    return Accounts(runtime.settings.data_dir)


def _name(options: Namespace) -> str:
    """Never the default user: a forgotten name must not change someone's access."""
    names: set[str] = {each.strip() for each in (options.name, getattr(options, "setting:user")) if each is not None}
    if len(names) != 1:
        raise InputError("Name one user, after the command or with --user.")
    return names.pop()


def _read_pin() -> str:
    if not sys.stdin.isatty():
        return next(lines(), "")
    try:
        first, again = getpass.getpass("New PIN: "), getpass.getpass("Once more: ")
    except EOFError:
        raise InputError("No PIN was typed: nothing was changed.") from None
    if first != again:
        raise InputError("The two PINs differ: nothing was changed.")
    return first.strip()


def _pin_state(account: Account) -> str:
    if account.locked_until:
        return f"locked until {account.locked_until.astimezone():%Y-%m-%d %H:%M}"
    return "set" if account.has_pin else ""


def _how(account: Account) -> str:
    anywhere = f"they key in {account.number}, *, the PIN and #."
    if account.phone:
        return f"From their own telephone they key in the PIN and #. From any other, {anywhere}"
    return f"On the telephone {anywhere}"
