"""`heartsay users ...`."""

import getpass
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from heartsay.cli.command import Command, Invocation, exclusive
from heartsay.cli.terminal import Terminal, plain, stdin_lines, table
from heartsay.errors import InputError

if TYPE_CHECKING:
    from heartsay.accounts import Account, Accounts

Name = Annotated[str | None, Argument(metavar="NAME", help="The user, or else --user.")]
Phone = Annotated[
    str | None, Option("--phone", metavar="NUMBER", help="The number that they call from, with its country code.")
]

# A longer one makes a QR code wider than a terminal.
MAX_URL_CHARS = 200

app = Typer(name="users", help="Say who may connect.")


@app.command(cls=Command)
def add(ctx: Invocation, name: Name = None, number: Phone = None) -> None:
    """Add a user."""
    account = _accounts(ctx).add(_name(ctx, name), number)
    ctx.terminal.result(account.to_json(), plain(f"Added {account.name}."))
    ctx.terminal.show("`heartsay users token` gives them the page and the API, and `heartsay users pin` the telephone.")


@app.command("list", cls=Command)
def list_users(ctx: Invocation) -> None:
    """Show the users."""
    listing = table("user", "account number", "telephone", "PIN", "tokens")
    for account in _accounts(ctx).all():
        ctx.terminal.result(account.to_json(), None)
        listing.add_row(
            plain(account.name), account.number, account.phone or "", _pin_state(account), " ".join(account.token_ids)
        )
    ctx.terminal.show(listing if listing.row_count else "There are no users: add one with `heartsay users add NAME`.")


@app.command(cls=Command)
def token(
    ctx: Invocation,
    name: Name = None,
    shared: Annotated[bool, Option("--shared", help="For a front end that several people use.")] = False,
) -> None:
    """Make a token for the page and the API."""
    from heartsay.accounts import token_id

    accounts = _accounts(ctx)
    name = accounts.get(_name(ctx, name)).name
    made = accounts.new_token(name, shared=shared)
    ctx.terminal.result({"user": name, "token": made, "id": token_id(made)}, None)
    if not ctx.terminal.as_json:
        print(made, flush=True)  # alone and unwrapped, for a script to take
        ctx.terminal.note(f"That is token {token_id(made)} for {name}. It cannot be shown again.")


@app.command(cls=Command)
def pair(
    ctx: Invocation,
    url: Annotated[str, Option("--url", metavar="URL", help="Where the phone reaches the server.")],
    name: Name = None,
) -> None:
    """Show a QR code that signs a user in once."""
    from heartsay.server.phone import pairing_link

    if not url.startswith(("https://", "http://")) or len(url) > MAX_URL_CHARS:
        raise InputError("That is not the server's address: give one such as https://192.168.1.20:8000.")
    name = _name(ctx, name)
    link = pairing_link(url, _accounts(ctx).new_pairing(name))
    ctx.terminal.result({"user": name, "link": link}, None)
    show_link(ctx.terminal, link, name)


def show_link(terminal: Terminal, link: str, user: str) -> None:
    """Draw a link that signs in as a QR code."""
    from heartsay.server.phone import qr_code

    for line in qr_code(link).splitlines():
        terminal.show(plain(line, "bright_white on black"))
    terminal.show(plain(f"Scan that to sign in as {user}. It works once, within ten minutes:"))
    terminal.show(plain(link))


@app.command(cls=Command)
def revoke(
    ctx: Invocation,
    name: Name = None,
    id: Annotated[str | None, Option("--id", metavar="ID", help="Only this token.")] = None,
) -> None:
    """End a user's tokens."""
    name = _name(ctx, name)
    count = _accounts(ctx).revoke(name, id)
    said = f"Revoked {count} token{'' if count == 1 else 's'} of {name}."
    ctx.terminal.result({"user": name, "revoked": count}, plain(said))


# Extra arguments are refused below, as Typer would repeat a stray PIN in its complaint.
@app.command(cls=Command, context_settings={"allow_extra_args": True})
def pin(
    ctx: Invocation,
    name: Name = None,
    random: Annotated[bool, Option("--random", help="Make one up, and show it once.")] = False,
    remove: Annotated[bool, Option("--remove", help="Take the PIN away.")] = False,
) -> None:
    """Set a user's telephone PIN, from the keyboard or standard input."""
    from heartsay.accounts import is_easy_pin, random_pin

    exclusive({"--random": random, "--remove": remove})
    if ctx.args:
        raise InputError("A PIN is never an argument, which others can see: type it when asked, or pipe it in.")
    accounts = _accounts(ctx)
    name = accounts.get(_name(ctx, name)).name
    chosen = None if remove else random_pin() if random else _read_pin()
    accounts.set_pin(name, chosen)
    account = accounts.get(name)
    if chosen is None:
        ctx.terminal.result(account.to_json(), plain(f"{name} has no PIN now, and is a guest on the telephone."))
    elif random:
        ctx.terminal.result(
            account.to_json() | {"pin": chosen}, plain(f"The PIN of {name} is {chosen}. {_how(account)}")
        )
    else:
        ctx.terminal.result(account.to_json(), plain(f"The PIN of {name} is set. {_how(account)}"))
        if is_easy_pin(chosen):
            ctx.terminal.note("That PIN is easy to guess: --random makes a better one.", "yellow")


@app.command(cls=Command)
def phone(
    ctx: Invocation,
    name: Name = None,
    number: Phone = None,
    remove: Annotated[bool, Option("--remove", help="Take the number away.")] = False,
) -> None:
    """Change a user's telephone number."""
    exclusive({"--phone": number is not None, "--remove": remove}, required=True)
    accounts, name = _accounts(ctx), _name(ctx, name)
    accounts.set_phone(name, number)
    account = accounts.get(name)
    ctx.terminal.result(account.to_json(), plain(f"The telephone number of {name} is {account.phone or 'removed'}."))


@app.command(cls=Command)
def remove(ctx: Invocation, name: Name = None) -> None:
    """Remove a user, with their tokens and PIN."""
    name = _name(ctx, name)
    _accounts(ctx).remove(name)
    ctx.terminal.result({"user": name, "removed": True}, plain(f"Removed {name}, with their tokens and PIN."))
    ctx.terminal.show(
        "What is remembered under that name stays until `heartsay memory forget --all --yes --user NAME`."
    )


def _accounts(ctx: Invocation) -> "Accounts":
    from heartsay.accounts import Accounts

    return Accounts(ctx.runtime.settings.data_dir)


def _name(ctx: Invocation, argument: str | None) -> str:
    """Never the default user: a forgotten name must not change someone's access."""
    names = {str(each).strip() for each in (argument, ctx.flags.get("user")) if each is not None}
    if len(names) != 1:
        raise InputError("Name one user, after the command or with --user.")
    return names.pop()


def _read_pin() -> str:
    if not sys.stdin.isatty():
        return next(stdin_lines(), "")
    try:
        first, again = getpass.getpass("New PIN: "), getpass.getpass("Once more: ")
    except EOFError:
        raise InputError("No PIN was typed: nothing was changed.") from None
    if first != again:
        raise InputError("The two PINs differ: nothing was changed.")
    return first.strip()


def _pin_state(account: "Account") -> str:
    if account.locked_until:
        return f"locked until {account.locked_until.astimezone():%Y-%m-%d %H:%M}"
    return "set" if account.has_pin else ""


def _how(account: "Account") -> str:
    anywhere = f"they key in {account.number}, *, the PIN and #."
    if account.phone:
        return f"From their own telephone they key in the PIN and #. From any other, {anywhere}"
    return f"On the telephone {anywhere}"
