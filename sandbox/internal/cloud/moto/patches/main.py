"""Runs moto on loopback, corrected where it differs from AWS. Usage: main.py PORT"""

import logging
import sys
import traceback
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple

import patch_acm  # noqa: F401
import patch_actions  # noqa: F401
import patch_ec2  # noqa: F401
import patch_efs  # noqa: F401
import patch_elb  # noqa: F401
import patch_endpoints  # noqa: F401
import patch_events  # noqa: F401
import patch_fleets  # noqa: F401
import patch_flow_logs  # noqa: F401
import patch_iam  # noqa: F401
import patch_images  # noqa: F401
import patch_ipv6  # noqa: F401
import patch_kms  # noqa: F401
import patch_route53  # noqa: F401
import patch_rules  # noqa: F401
import patch_s3  # noqa: F401
import patch_security_groups  # noqa: F401
import patch_sqs  # noqa: F401
import patch_trust_stores  # noqa: F401
import patch_waf  # noqa: F401
import prices
import topology
from patching import one_at_a_time

moto = DomainDispatcherApplication(create_backend_app)


def app(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    with one_at_a_time:
        try:
            if environ["PATH_INFO"] == "/_sandbox/topology":
                document = topology.document()
                start_response("200 OK", [("Content-Type", "application/json")])
                return [document]
            if environ.get("HTTP_X_AMZ_TARGET") == "AWSPriceListService.GetProducts":
                environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
                start_response("200 OK", [("Content-Type", "application/x-amz-json-1.1")])
                return [prices.products()]
            return moto(environ, start_response)
        except Exception as error:
            # The sandbox turns a 501 into an error that SDKs do not retry.
            traceback.print_exc()
            start_response("501 Not Implemented", [("Content-Type", "text/plain")])
            return [f"{type(error).__name__}: {error}".encode()]


logging.getLogger("werkzeug").setLevel(logging.WARNING)
run_simple("127.0.0.1", int(sys.argv[1]), app, threaded=True)
