"""The index as the API and the viewer both use it."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from fastapi import Request, Response

from cbir.index import Index
from cbir.query.info import Info
from cbir.query.results import Result
from cbir.web.schemas import CaseSearch, ImageSearch
from cbir.web.uploads import Uploads

DECODERS = min(os.cpu_count() or 1, 4)  # threads; decoding one large image can take half a gigabyte


class Service:
    def __init__(self, index: Index, max_upload_mb: int) -> None:
        self.index = index
        self.uploads = Uploads(max_upload_mb)
        self.decoders = ThreadPoolExecutor(DECODERS, "decoder")
        self._info: tuple[object, Info] | None = None

    def info(self) -> Info:
        """Counted once for each generation, as that visits every case."""
        with self.index.store.reading() as reader:
            state = reader.state
        if self._info is None or self._info[0] != state:
            self._info = state, replace(self.index.info(), path=self.index.path.name)
        return self._info[1]

    def similar(self, search: CaseSearch) -> Result:
        return self.index.query_case(
            search.id, search.k, where=search.conditions(), exclude_patients=search.exclude_patient
        )

    async def query(
        self,
        request: Request,
        search: ImageSearch,
        respond: Callable[[list[Result]], Response],
        *,
        pictures: bool,
    ) -> Response:
        """Answer an upload: one result, unless its images say that they are of several exams."""

        def answer(images: dict[str, bytes]) -> Response:
            results = self.index.query_many(
                images,
                search.k,
                exam=search.exam or len(images) > 1,
                where=search.conditions(),
                exclude_patients=search.exclude_patient,
                kind=search.kind,
                pixel_size=search.pixel_size,
                pictures=pictures,
                jobs=1,
            )
            return respond(list(results))

        async with self.uploads.receive(request, search.name) as images:
            return await asyncio.wrap_future(self.decoders.submit(answer, images))
