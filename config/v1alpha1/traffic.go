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

	// DrainDelay is how long the router may take to act on a change. No pod goes sooner after its traffic
	// was taken away. The default is 15s.
	DrainDelay Duration `json:"drainDelay,omitempty"`

	// Header sends the requests that have it to the canary, in the phase at 0%.
	Header *Match `json:"header,omitempty"`
	// Cookie sends the requests that have it to the canary, in the phase at 0%.
	Cookie *Match `json:"cookie,omitempty"`
	// Mirror is the percentage of requests that are copied to the canary and to the control, in the phase at 0%.
	// Their answers are thrown away, but what they do is done.
	Mirror Number `json:"mirror,omitempty"`
	// StickyCookie begins the name of a cookie by which the router keeps each client with one group, for the length of a phase.
	// +kubebuilder:validation:MaxLength=128
	StickyCookie string `json:"stickyCookie,omitempty"`

	// Switch moves all traffic to the new version at once in the stable phase, on a canary of main's size,
	// and back once main is updated: blue/green. It needs no router if the only phase before stable is at 0%.
	Switch bool `json:"switch,omitempty"`
	// PreviewService names a Service of yours that leads to the canary alone while there is one, and else is as you applied it.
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
