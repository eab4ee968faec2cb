"""A customer's message. Who they are comes from here, never from the model."""

from hashlib import sha256
from typing import Self

from pydantic import Field, model_validator

from tools.files import Entry

MAX_TICKET_CHARACTERS = 100_000
_WORDS = {"subject", "body", "customer_id", "order_id"}


class Ticket(Entry):
    ticket_id: str = Field(default="", max_length=1_000)
    subject: str = Field(default="", max_length=1_000)
    body: str = Field(min_length=1, max_length=MAX_TICKET_CHARACTERS)
    customer_id: str = Field(default="", max_length=1_000)  # an id or an email address
    order_id: str = Field(default="", max_length=1_000)

    @model_validator(mode="after")
    def _same_ticket_same_id(self) -> Self:
        self.body = "\n".join(self.body.splitlines())
        if not self.ticket_id:
            self.ticket_id = "t_" + sha256(self.model_dump_json().encode()).hexdigest()[:10]
        return self

    @property
    def id_is_its_words(self) -> bool:
        """Whether nobody gave it an id."""
        return self.ticket_id == Ticket(**self.model_dump(include=_WORDS)).ticket_id

    @property
    def text(self) -> str:
        return f"{self.subject}\n{self.body}".strip()
