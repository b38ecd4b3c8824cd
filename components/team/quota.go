package team

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/ekskit/components/internal/check"
)

// Quota caps the sums over a namespace. Set at least one field. An omitted one sets no cap, and is refused if it had one
// in the last update: lift that with [NoCap], or for Pods with [components.NoLimit].
type Quota struct {
	// CPU caps the pods' requests, in cores ("20") or thousandths ("500m").
	CPU string
	// Memory caps the pods' requests, such as "64Gi".
	Memory string
	// Storage caps the size of the persistent volume claims, such as "500Gi".
	Storage string
	// Pods caps the number of pods that have not ended. To allow none, set CPU to "0".
	Pods int
	// Other holds any further entry of a ResourceQuota, such as "requests.nvidia.com/gpu": "2"
	// or "services.loadbalancers": "0".
	Other map[string]string
}

// NoCap lifts a deployed cap on CPU, Memory or Storage, or one in Other.
const NoCap = "none"

// Resources are one container's CPU and memory, written as in a Quota.
type Resources struct {
	// CPU and Memory may each be omitted.
	CPU, Memory string
}

// plainQuotaKeys are the names without a prefix that a ResourceQuota takes, besides those of huge pages.
var plainQuotaKeys = []string{
	"configmaps", "ephemeral-storage", "limits.cpu", "limits.ephemeral-storage", "limits.memory", "persistentvolumeclaims",
	"replicationcontrollers", "requests.ephemeral-storage", "resourcequotas", "secrets", "services", "services.loadbalancers", "services.nodeports",
}

var fieldOfQuotaKey = map[string]string{
	"cpu": "CPU", "requests.cpu": "CPU", "memory": "Memory", "requests.memory": "Memory", "requests.storage": "Storage", "pods": "Pods",
}

func (p *plan) resolveLimits(f *check.Faults) {
	if q := p.Quota; !p.NoQuota {
		p.hard = q.resolve(f, &p.deployed)
	} else if q.CPU != "" || q.Memory != "" || q.Storage != "" || q.Pods != 0 || len(q.Other) > 0 {
		f.Add("NoQuota", "is set together with Quota; keep one")
	}
	if p.hasDefaults = !p.NoQuota || p.DefaultRequests != (Resources{}) || p.DefaultLimits != (Resources{}); p.hasDefaults {
		p.resolveDefaults(f)
	}
}

func (q Quota) resolve(f *check.Faults, deployed *check.Deployed) map[string]string {
	hard := map[string]string{}
	set := func(field, key, text string) {
		if text == "" {
			deployed.Omit(field, `is omitted but was %s in the last update, so there would be no cap; put it back, or set it to team.NoCap, which is "none"`)
		} else if !strings.EqualFold(strings.TrimSpace(text), NoCap) {
			hard[key] = check.Value(f, field, text, check.Quantity(key))
			deployed.State(field, hard[key])
		}
	}
	set("Quota.CPU", "requests.cpu", q.CPU)
	set("Quota.Memory", "requests.memory", q.Memory)
	set("Quota.Storage", "requests.storage", q.Storage)
	if pods := deployed.Limit(f, "Quota.Pods", q.Pods); pods != 0 {
		hard["pods"] = strconv.Itoa(pods)
	}
	other := maps.Clone(q.Other)
	maps.DeleteFunc(other, func(_, text string) bool { return strings.EqualFold(strings.TrimSpace(text), NoCap) })
	keys := slices.Sorted(maps.Keys(other))
	if len(q.Other) == 0 {
		deployed.Omit("Quota.Other", `is empty but had %s in the last update, so there would be no cap; put that back, or set each to team.NoCap, which is "none"`)
	} else if len(keys) > 0 {
		deployed.State("Quota.Other", strings.Join(keys, ", "))
	}
	if len(hard) == 0 && len(keys) == 0 {
		f.Add("Quota", `is empty; set a cap or more, such as team.Quota{CPU: "20", Memory: "64Gi"}, or set NoQuota`)
	}
	for _, key := range keys {
		field := check.Key("Quota.Other", key)
		switch {
		case fieldOfQuotaKey[key] != "":
			f.Add(field, "has a field of its own; use Quota.%s", fieldOfQuotaKey[key])
		case !strings.Contains(key, "/") && !strings.Contains(key, "hugepages-") && !slices.Contains(plainQuotaKeys, key):
			f.Add(field, `is unknown: a quota has no such entry%s; an object count is written as "count/jobs.batch"`, check.Instead(key, plainQuotaKeys))
		default:
			check.Value(f, "Quota.Other", key, check.QualifiedName)
			hard[key] = check.Value(f, field, q.Other[key], check.Quantity(key))
		}
	}
	return hard
}

func (p *plan) resolveDefaults(f *check.Faults) {
	resolve := func(field, resource, usual string, request, limit *string) {
		exceeds := func(amount, other string) bool { return check.QuantityExceeds(resource, amount, other) }
		if *limit != "" {
			*limit = check.Value(f, "DefaultLimits."+field, *limit, check.Quantity(resource))
		}
		if *request == "" && exceeds(usual, *limit) {
			usual = *limit
		}
		*request = check.Value(f, "DefaultRequests."+field, cmp.Or(*request, usual), check.Quantity(resource))

		requestCap, limitCap := p.hard["requests."+resource], p.hard["limits."+resource]
		if exceeds(*request, *limit) {
			f.Add("DefaultRequests."+field, "is %s but DefaultLimits.%s is %s; lower the request", *request, field, *limit)
		}
		// A cap of zero is a way to stop a namespace, so it is meant to reject every pod.
		if exceeds(*request, requestCap) && exceeds(requestCap, "0") {
			f.Add("DefaultRequests."+field, "is %s but Quota.%s is %s, so no container could start with it; lower it, or raise the quota", *request, field, requestCap)
		}
		switch {
		case limitCap != "" && *limit == "":
			f.Add(check.Key("Quota.Other", "limits."+resource), "would reject every container that states no limit; set DefaultLimits.%s", field)
		case exceeds(*limit, limitCap) && exceeds(limitCap, "0"):
			f.Add("DefaultLimits."+field, "is %s but the quota's limits.%s is %s, so no container could start with it; lower it, or raise the quota", *limit, resource, limitCap)
		}
	}
	resolve("CPU", "cpu", "100m", &p.DefaultRequests.CPU, &p.DefaultLimits.CPU)
	resolve("Memory", "memory", "128Mi", &p.DefaultRequests.Memory, &p.DefaultLimits.Memory)
}

func (p plan) limitRange() map[string]any {
	container := map[string]any{"type": "Container", "defaultRequest": p.DefaultRequests.list()}
	if p.DefaultLimits != (Resources{}) {
		container["default"] = p.DefaultLimits.list()
	}
	return map[string]any{"limits": []map[string]any{container}}
}

func (r Resources) list() map[string]string {
	list := map[string]string{"cpu": r.CPU, "memory": r.Memory}
	maps.DeleteFunc(list, func(_, amount string) bool { return amount == "" })
	return list
}
