package router

import "slices"

// overlayKinds are those that only divert requests from a way in that the user has. Left behind, they
// would outrank the user's later edits. Any other kind may be the only way in, so a new kind stays.
var overlayKinds = []string{
	ingressKind.Kind, apisixRouteKind.Kind, trafficRouteKind.Kind, "TrafficSplit", "MeshHTTPRoute",
}

// OutlastsCanary reports whether clients need an object of a kind after a hand-back, given the kinds
// of all that were made for its Canary.
func OutlastsCanary(kind string, made []string) bool {
	if kind == "DestinationRule" { // only our own VirtualService still leads to the sides
		return slices.Contains(made, "VirtualService")
	}
	return !slices.Contains(overlayKinds, kind)
}
