package cloud

import (
	"net/http"
	"slices"
	"strings"
)

// efsActions are those of EFS's calls, by the method and the path without its version and its ID.
var efsActions = map[string]string{
	"POST file-systems": "CreateFileSystem", "GET file-systems": "DescribeFileSystems", "PUT file-systems": "UpdateFileSystem", "DELETE file-systems": "DeleteFileSystem",
	"GET file-systems/backup-policy": "DescribeBackupPolicy", "PUT file-systems/backup-policy": "PutBackupPolicy",
	"GET file-systems/lifecycle-configuration": "DescribeLifecycleConfiguration", "PUT file-systems/lifecycle-configuration": "PutLifecycleConfiguration",
	"GET file-systems/policy": "DescribeFileSystemPolicy", "PUT file-systems/policy": "PutFileSystemPolicy", "DELETE file-systems/policy": "DeleteFileSystemPolicy",
	"POST mount-targets": "CreateMountTarget", "GET mount-targets": "DescribeMountTargets", "DELETE mount-targets": "DeleteMountTarget",
	"GET mount-targets/security-groups": "DescribeMountTargetSecurityGroups", "PUT mount-targets/security-groups": "ModifyMountTargetSecurityGroups",
	"GET resource-tags": "ListTagsForResource", "POST resource-tags": "TagResource", "DELETE resource-tags": "UntagResource",
}

// efsAction is empty for a call that the library's file systems do not need.
func efsAction(r *http.Request) string {
	parts := strings.Split(strings.TrimPrefix(r.URL.Path, "/2015-02-01/"), "/")
	return efsActions[r.Method+" "+strings.Join(slices.Delete(parts, 1, min(2, len(parts))), "/")]
}
