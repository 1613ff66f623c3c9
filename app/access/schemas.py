from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from sinktrace.app.kit.roles import Role

_ID = Field(examples=["8d1f4c02b7e95a3360cf12ab"])
_NAME = Field(min_length=1, max_length=100, examples=["ada"])
_SUBJECT = Field(
    min_length=1, max_length=255, description="The provider's `sub`.", examples=["00u1a2b3c4"]
)
_KEY_NAME = Field(min_length=1, max_length=100, examples=["nightly-export"])


class PersonState(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str = _ID
    name: str = Field(examples=["ada"])
    role: Role
    created_at: datetime
    removed_at: datetime | None = Field(examples=[None])
    suspended_at: datetime | None = Field(
        description="Set while the provider puts them in no mapped group.", examples=[None]
    )
    has_password: bool
    vouched_for: bool = Field(
        description="False for somebody made by their first sign-on, until an admin vouches."
    )


class PersonWithPassword(PersonState):
    password: str | None = Field(
        description="Shown only now. Null if passwords are off, or they use single sign-on.",
        examples=["9f31c2-07ab5e-d4410c-6e2b98"],
    )


class People(BaseModel):
    items: list[PersonState]


class RoleChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    role: Role = Field(description="Any but `submitter`, which is for keys.", examples=["analyst"])


class NewPerson(RoleChange):
    name: str = _NAME


class IdentityState(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    issuer: str = Field(examples=["https://login.example.com"])
    subject: str = _SUBJECT
    person: str | None = Field(None, description="Null while it waits.", examples=["ada"])
    waits_because: str | None = Field(examples=[None])
    name: str = Field(description="As its last sign-on gave it.", examples=["ada"])
    email: str = Field(examples=["ada@example.com"])
    role: Role | None = Field(description="What its groups gave at its last sign-on.")
    created_at: datetime
    seen_at: datetime | None = Field(description="Its last sign-on.")


class Identities(BaseModel):
    items: list[IdentityState]


class IdentityChoice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    subject: str = _SUBJECT


class Admission(IdentityChoice):
    name: str | None = Field(
        None, min_length=1, max_length=100, description="Otherwise the provider's name for them."
    )


class KeyState(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str = _ID
    name: str = _KEY_NAME
    role: Role
    holder: str = Field(description="The person who answers for it.", examples=["ada"])
    created_at: datetime
    revoked_at: datetime | None = Field(examples=[None])
    expires_at: datetime | None = Field(examples=[None])
    last_used_at: datetime | None = Field(description="To within a minute.")
    state: Literal["active", "suspended", "expired", "revoked"] = Field(
        description="A key is suspended while its holder is."
    )


class KeyWithSecret(KeyState):
    key: str = Field(description="Shown only now.", examples=["st_..."])


class Keys(BaseModel):
    items: list[KeyState]


class NewKey(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = _KEY_NAME
    role: Role = Field(examples=["submitter"])
    expires_at: AwareDatetime | None = Field(
        None,
        description="With its zone. Otherwise it lasts as long as the key that makes it.",
        examples=[None],
    )
