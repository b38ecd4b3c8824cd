"""IAM: AWS's limits on names and policy sizes, and its deletion conflicts."""

import re
from collections.abc import Callable

from moto.core.responses import ActionResult
from moto.iam.exceptions import (
    DeleteConflictException,
    EntityAlreadyExists,
    LimitExceededException,
    ValidationError,
)
from moto.iam.models import IAMBackend, ManagedPolicy, PolicyVersion, Role
from moto.iam.responses import IamResponse

from patching import define, wrap


def check_length(field: str, value: str | None, limit: int) -> None:
    if len(value or "") > limit:
        raise ValidationError(
            f"1 validation error detected: Value '{value}' at '{field}' failed to satisfy constraint: "
            f"Member must have length less than or equal to {limit}"
        )


def check_name(field: str, name: str | None, limit: int) -> None:
    check_length(field, name, limit)
    if not re.fullmatch(r"[\w+=,.@-]+", name or "", re.ASCII):
        raise ValidationError(
            f"The specified value for {field} is invalid. It must contain only alphanumeric characters and/or the following: +=,.@_-"
        )


def check_path(path: str | None) -> None:
    check_length("path", path, 512)
    if path and not re.fullmatch(r"/([!-~]+/)?", path):
        raise ValidationError(
            "The specified value for path is invalid. "
            "It must begin and end with / and contain only alphanumeric characters and/or / characters."
        )


def size(document: str | None) -> int:
    return len(re.sub(r"\s", "", document or ""))


def check_quota(quota: str, used: int, limit: int) -> None:
    if used > limit:
        raise LimitExceededException(f"Cannot exceed quota for {quota}: {limit}")


@wrap(IAMBackend)
def create_role(
    original: Callable[..., Role],
    self: IAMBackend,
    role_name: str,
    assume_role_policy_document: str,
    path: str | None,
    permissions_boundary: str | None,
    description: str | None,
    *args: object,
    **kwargs: object,
) -> Role:
    check_name("roleName", role_name, 64)
    check_path(path)
    check_length("description", description, 1000)
    check_quota("ACLSizePerRole", size(assume_role_policy_document), 2048)
    if permissions_boundary:
        self.get_policy(permissions_boundary)
    if any(role.name.lower() == role_name.lower() for role in self.get_roles()):
        raise EntityAlreadyExists(f"Role with name {role_name} already exists.")
    return original(self, role_name, assume_role_policy_document, path, permissions_boundary, description, *args, **kwargs)


@wrap(IAMBackend)
def update_role(
    original: Callable[..., Role], self: IAMBackend, role_name: str, description: str | None, max_session_duration: str
) -> Role:
    """IAM keeps a description that the call omits."""
    kept = self.get_role(role_name).description if description is None else description
    return original(self, role_name, kept, max_session_duration)


@wrap(IAMBackend)
def update_assume_role_policy(
    original: Callable[[IAMBackend, str, str], None], self: IAMBackend, role_name: str, policy_document: str
) -> None:
    check_quota("ACLSizePerRole", size(policy_document), 2048)
    return original(self, role_name, policy_document)


@wrap(IAMBackend)
def put_role_permissions_boundary(
    original: Callable[[IAMBackend, str, str], None], self: IAMBackend, role_name: str, permissions_boundary: str
) -> None:
    self.get_policy(permissions_boundary)
    return original(self, role_name, permissions_boundary)


@wrap(IAMBackend)
def put_role_policy(
    original: Callable[[IAMBackend, str, str, str], None], self: IAMBackend, role_name: str, policy_name: str, policy_json: str
) -> None:
    check_name("policyName", policy_name, 128)
    policies = {**self.get_role(role_name).policies, policy_name: policy_json}
    if sum(map(size, policies.values())) > 10240:
        raise LimitExceededException(f"Maximum policy size of 10240 bytes exceeded for role {role_name}")
    return original(self, role_name, policy_name, policy_json)


@wrap(IAMBackend)
def attach_role_policy(original: Callable[[IAMBackend, str, str], None], self: IAMBackend, policy_arn: str, role_name: str) -> None:
    attached = self.get_role(role_name).managed_policies
    if policy_arn not in attached:
        check_quota("PoliciesPerRole", len(attached) + 1, 10)
        original(self, policy_arn, role_name)


@wrap(IAMBackend)
def create_policy(
    original: Callable[[IAMBackend, str, str, str, str, list[dict[str, str]]], ManagedPolicy],
    self: IAMBackend,
    description: str,
    path: str,
    policy_document: str,
    policy_name: str,
    tags: list[dict[str, str]],
) -> ManagedPolicy:
    check_name("policyName", policy_name, 128)
    check_path(path)
    check_quota("PolicySize", size(policy_document), 6144)
    return original(self, description, path, policy_document, policy_name, tags)


@wrap(IAMBackend)
def create_policy_version(
    original: Callable[[IAMBackend, str, str, bool], PolicyVersion],
    self: IAMBackend,
    policy_arn: str,
    policy_document: str,
    set_as_default: bool,
) -> PolicyVersion:
    check_quota("PolicySize", size(policy_document), 6144)
    return original(self, policy_arn, policy_document, set_as_default)


@wrap(IAMBackend)
def delete_policy(original: Callable[[IAMBackend, str], None], self: IAMBackend, policy_arn: str) -> None:
    is_boundary = any(role.permissions_boundary_arn == policy_arn for role in self.get_roles())
    if is_boundary or self.get_policy(policy_arn).attachment_count > 0:
        raise DeleteConflictException("Cannot delete a policy attached to entities.")
    return original(self, policy_arn)


@define(IamResponse)
def list_instance_profiles(self: IamResponse) -> ActionResult:
    """moto ignores the prefix, and Karpenter would take every profile for one of its own."""
    prefix = self._get_param("PathPrefix", "/")
    return ActionResult({"InstanceProfiles": [p for p in self.backend.get_instance_profiles() if p.path.startswith(prefix)]})
