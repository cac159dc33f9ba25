//! The table of markers.
//!
//! A false alarm rests a host for a month. So nothing that a vendor also puts into ordinary
//! responses, such as its sensor script, its cookies or its name in `Server`, is a marker by
//! itself.
//!
//! A barrier that a site built itself, or whose template it replaced, is missed.

use super::sign::Place::{Host, Parameter, Path};
use super::sign::Sign::{self, *};

/// The statuses of a refusal. A missing page has the site's own template, with all its scripts.
const REFUSED: Sign = Status(&[401, 403, 429, 503]);
const DENIED: Sign = Opens("Access Denied");
const UNTITLED: Sign = Title("");
const BLOCKED: Sign = Status(&[403, 429]);

/// Each row is a marker, all of whose signs must hold. The reason quotes the first of them.
#[rustfmt::skip]
pub(super) const MARKERS: &[&[Sign]] = &[
    // Akamai
    &[Text("errors.edgesuite.net"), DENIED, Error],
    &[Text("errors.edgesuite.net"), DENIED, Text("You don't have permission"), Bare],
    &[DENIED, Text("You don't have permission"), Text("Reference #"), Bare],
    // People copy this parameter into links, and an ordinary redirect keeps it.
    &[Leads(Parameter("bm-verify")), Status(&[200, 403])],
    &[Id("sec-if-cpt-container"), Bare],
    &[Frame(Path("/_sec/cp_challenge/")), Bare],
    &[Leads(Path("/_sec/cp_challenge/"))],

    // Anubis
    &[ScriptId("anubis_challenge")],
    &[ScriptId("anubis_version")],
    &[Script(Path("/.within.website/x/cmd/anubis/")), Bare],
    &[OwnImage(Path("/.within.website/x/cmd/anubis/")), Bare],
    &[Leads(Path("/.within.website/"))],

    // AWS WAF
    &[Header("x-amzn-waf-action", "challenge")],
    &[Header("x-amzn-waf-action", "captcha")],
    &[Sets("window.gokuProps"), Bare],

    // Bunny Shield
    &[Header("cdn-challenge", "true")],
    &[Script(Path("/.bunny-shield/assets/shield-challenge")), Bare],

    // Cloudflare
    &[Header("cf-mitigated", "challenge")],
    &[Sets("window._cf_chl_opt"), Bare],
    &[Class("cf-browser-verification"), Bare],
    &[Title("Attention Required! | Cloudflare"), REFUSED],
    &[Title("Attention Required! | Cloudflare"), Id("cf-error-details"), Bare],
    // With 429, the same page only asks for a slower pace.
    &[TitleEnd("used Cloudflare to restrict access"), Status(&[403])],
    &[Leads(Path("/cdn-cgi/challenge-platform/"))],

    // DataDome
    &[HasHeader("x-dd-b"), Unsuccessful],
    &[Script(Host("captcha-delivery.com")), Bare],
    &[Frame(Host("captcha-delivery.com")), Bare],
    // A site's own error page may name this host among its providers.
    &[Text("captcha-delivery.com/"), Status(&[401, 403])],
    &[Code("captcha-delivery.com"), Sets("var dd"), Status(&[401, 403])],
    &[Leads(Host("captcha-delivery.com"))],

    // DDoS-Guard
    &[Script(Path("/.well-known/ddos-guard/js-challenge/")), Bare],
    &[Script(Path("/.well-known/ddos-guard/ddg-captcha-page/")), Bare],
    &[Title("DDoS-Guard"), Status(&[403])],
    &[Leads(Path("/.well-known/ddos-guard/"))],

    // F5. Its sensor sets this variable too, so a page with nothing else passes for a challenge.
    &[Sets("window[\"bobcmn\"]"), OnlyScripts],
    &[Sets("window[\"bobcmn\"]"), Opens("Please enable JavaScript to view the page"), Bare],
    &[Sets("window[\"bobcmn\"]"), Text("Your support ID is"), Bare],
    &[Title("Request Rejected"), Text("The requested URL was rejected"), Bare],

    // Fastly. Ordinary pages load scripts from this path, but no style sheet.
    &[Style(Path("/_fs-ch-")), Bare],
    &[Script(Path("/_fs-ch-")), Title("Client Challenge"), Bare],
    &[Leads(Path("/_fs-ch-"))],

    // go-away
    &[Style(Path("/go-away/cmd/go-away/assets/")), Bare],
    &[Script(Path("/go-away/cmd/go-away/challenge/")), Bare],
    &[Leads(Path("/go-away/cmd/go-away/challenge/"))],
    &[Leads(Parameter("__goaway_challenge")), Status(&[307])],

    // HUMAN, once PerimeterX. An app may keep an empty `px-captcha` on every page.
    &[Id("px-captcha"), BLOCKED, UNTITLED],
    &[Id("px-captcha"), BLOCKED, Script(Path("/captcha.js"))],
    &[Id("px-captcha"), BLOCKED, Code("/captcha.js")],
    &[Id("px-captcha"), BLOCKED, Text("Press & Hold")],
    &[Script(Host("captcha.px-cdn.net")), BLOCKED],
    &[Id("px-captcha"), Title("Access to this page has been denied"), Bare],
    &[Sets("window._pxAppId"), Title("Access to this page has been denied"), Bare],

    // Imperva. Ordinary pages load a script from this path too, with `cb` against caching.
    &[Frame(Path("/_Incapsula_Resource")), Bare],
    &[Script(Path("/_Incapsula_Resource")), OnlyScripts, OneScript, Noindex,
        LacksScript(Parameter("cb"))],
    &[Title("Pardon Our Interruption"), Text("think you were a bot"), Bare],
    &[Title("Pardon Our Interruption"), Script(Path("/_Incapsula_Resource")), Bare,
        LacksScript(Parameter("cb"))],

    // Imunify360
    &[Id("wsidchk-form"), Bare],
    &[Code("wsidchk"), Title("One moment, please"), Bare],
    &[Title("One moment, please"), Text("your request is being verified"), Bare],
    &[Message("Access denied by Imunify360 bot-protection")],

    // Kasada
    &[Sets("window.KPSDK"), Script(Path("/ips.js")), Bare],
    &[Sets("window.KPSDK"), Status(&[429]), OnlyScripts],

    // Radware, once ShieldSquare
    &[Leads(Host("validate.perfdrive.com"))],
    &[Style(Host("captcha.perfdrive.com")), Bare],
    &[Title("Radware Bot Manager Captcha"), Bare],
    &[Title("Radware Captcha Page"), Bare],

    // SiteGround
    &[Header("sg-captcha", "challenge")],
    &[Leads(Path("/.well-known/sgcaptcha/"))],
    &[Leads(Path("/.well-known/captcha/"))],

    // Sucuri. Its challenge is a 307 that leads nowhere.
    &[HasHeader("x-sucuri-block"), Unsuccessful],
    &[HasHeader("x-sucuri-id"), Status(&[307]), LacksHeader("location")],
    &[Sets("sucuri_cloudproxy_js"), Bare],
    &[Title("Sucuri WebSite Firewall - Access Denied"), REFUSED],
    &[Title("Access Denied - Sucuri Website Firewall"), REFUSED],

    // Vercel
    &[Header("x-vercel-mitigated", "challenge")],
    &[Header("x-vercel-mitigated", "deny")],
    &[Title("Vercel Security Checkpoint"), REFUSED],
];
