"""EFS: the calls that moto lacks for a file system's backups, policy and throughput."""

import json

from moto.core.common_types import TYPE_RESPONSE
from moto.efs.exceptions import FileSystemNotFound
from moto.efs.models import FileSystem
from moto.efs.responses import EFSResponse

from patching import Fields, define


def named(call: EFSResponse) -> FileSystem:
    file_system_id = call._get_param("FileSystemId")
    if file_system_id not in call.efs_backend.file_systems_by_id:
        raise FileSystemNotFound(file_system_id)
    return call.efs_backend.file_systems_by_id[file_system_id]


def answer(fields: Fields, status: int = 200) -> TYPE_RESPONSE:
    return status, {"Content-Type": "application/json"}, json.dumps(fields)


@define(EFSResponse)
def describe_backup_policy(self: EFSResponse) -> TYPE_RESPONSE:
    return answer({"BackupPolicy": {"Status": "ENABLED" if named(self)._backup else "DISABLED"}})


@define(EFSResponse)
def put_backup_policy(self: EFSResponse) -> TYPE_RESPONSE:
    policy = self._get_param("BackupPolicy")
    named(self)._backup = policy["Status"] == "ENABLED"
    return answer({"BackupPolicy": policy})


@define(EFSResponse)
def delete_file_system_policy(self: EFSResponse) -> TYPE_RESPONSE:
    named(self).file_system_policy = None
    return answer({})


@define(EFSResponse)
def update_file_system(self: EFSResponse) -> TYPE_RESPONSE:
    file_system = named(self)
    file_system.throughput_mode = self._get_param("ThroughputMode") or file_system.throughput_mode
    file_system.provisioned_throughput_in_mibps = self._get_param("ProvisionedThroughputInMibps")
    return answer(file_system.info_json(), 202)
