package v1alpha1

// Traffic names the routes whose weights split the traffic. They are in the Canary's namespace, and may be of several routers.
// Every Service that they lead to, and that selects the Deployment's pods, is split at the same weights.
// With switch and no route, the Services themselves are switched.
type Traffic struct {
	// GatewayAPI splits the traffic in HTTPRoutes and GRPCRoutes.
	GatewayAPI *GatewayAPI `json:"gatewayAPI,omitempty"`
	// Traefik splits the traffic in weighted TraefikServices.
	Traefik *Traefik `json:"traefik,omitempty"`
	// Istio splits the traffic in VirtualServices.
	Istio *Istio `json:"istio,omitempty"`
	// TraefikV1 splits the traffic by the service-weights annotation that Traefik 1.7 reads on Ingresses.
	TraefikV1 *TraefikV1 `json:"traefikV1,omitempty"`
	// Nginx splits the traffic of Ingresses by ingress-nginx's canary annotations.
	Nginx *Nginx `json:"nginx,omitempty"`
	// ALB splits the traffic of Ingresses by the AWS Load Balancer Controller's weighted forward action.
	ALB *ALB `json:"alb,omitempty"`

	// DrainDelay is how long the router may take to apply a change. After a pod's traffic is removed, Haldane waits this
	// long before it deletes the pod. The default is 15s.
	DrainDelay Duration `json:"drainDelay,omitempty"`

	// Header sends the requests that have this header to the canary, in the phase at 0%.
	Header *Match `json:"header,omitempty"`
	// Cookie sends the requests that have this cookie to the canary, in the phase at 0%.
	Cookie *Match `json:"cookie,omitempty"`
	// Mirror is the percentage of requests that are copied to the canary and to the control, in the phase at 0%. The
	// responses are discarded, but side effects, such as database writes, still happen.
	Mirror Number `json:"mirror,omitempty"`
	// StickyCookie is the prefix of the name of a cookie that the router uses to keep each client with one group during a
	// phase.
	// +kubebuilder:validation:MaxLength=128
	StickyCookie string `json:"stickyCookie,omitempty"`

	// Switch enables blue/green. In the stable phase, all traffic moves at once to a canary of main's size, and moves back
	// once main is updated. It needs no router if the only phase before stable is at 0%.
	Switch bool `json:"switch,omitempty"`
	// PreviewService names a Service of yours that selects only the canary while there is one. At other times it is as you
	// applied it.
	// +kubebuilder:validation:MaxLength=63
	PreviewService string `json:"previewService,omitempty"`
}

// Match is an exact value of a header or cookie.
type Match struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Name string `json:"name"`
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Value string `json:"value"`
}

// Names lists routes.
//
// +kubebuilder:validation:MaxItems=16
// +kubebuilder:validation:items:MaxLength=253
// +listType=set
type Names []string

// GatewayAPI names Gateway API routes: one, or a list.
type GatewayAPI struct {
	// +kubebuilder:validation:MaxLength=253
	HTTPRoute  string `json:"httpRoute,omitempty"`
	HTTPRoutes Names  `json:"httpRoutes,omitempty"`
	// +kubebuilder:validation:MaxLength=253
	GRPCRoute  string `json:"grpcRoute,omitempty"`
	GRPCRoutes Names  `json:"grpcRoutes,omitempty"`
}

// Traefik names TraefikServices: one, or a list.
type Traefik struct {
	// +kubebuilder:validation:MaxLength=253
	TraefikService  string `json:"traefikService,omitempty"`
	TraefikServices Names  `json:"traefikServices,omitempty"`
}

// Istio names VirtualServices: one, or a list.
type Istio struct {
	// +kubebuilder:validation:MaxLength=253
	VirtualService  string `json:"virtualService,omitempty"`
	VirtualServices Names  `json:"virtualServices,omitempty"`
}

// TraefikV1 names Ingresses: one, or a list.
type TraefikV1 struct {
	// +kubebuilder:validation:MaxLength=253
	Ingress   string `json:"ingress,omitempty"`
	Ingresses Names  `json:"ingresses,omitempty"`
}

// Nginx names Ingresses: one, or a list.
type Nginx struct {
	// +kubebuilder:validation:MaxLength=253
	Ingress   string `json:"ingress,omitempty"`
	Ingresses Names  `json:"ingresses,omitempty"`
}

// ALB names Ingresses: one, or a list.
type ALB struct {
	// +kubebuilder:validation:MaxLength=253
	Ingress   string `json:"ingress,omitempty"`
	Ingresses Names  `json:"ingresses,omitempty"`
}
